package main

import (
	"fmt"
	"net/netip"
	"os"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"
)

// tidyEnvironment drops the spaces around a setting, and a setting that is blank, as files of variables leave them.
// A password is taken as it is.
func tidyEnvironment() {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if name != "DATABASE_URL" && !strings.HasPrefix(name, "COUNTERSIGN_") || strings.HasSuffix(name, "_PASSWORD") {
			continue
		}
		// Neither call can fail on a name that is already there.
		if value = strings.TrimSpace(value); value == "" {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
}

// addressRanges lets a flag for ranges take a single address too.
var addressRanges = kong.TypeMapper(reflect.TypeFor[netip.Prefix](), kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("range", &text); err != nil {
		return err
	}
	text = strings.TrimSpace(text)
	prefix, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return fmt.Errorf("%q is not an address or a range, such as 10.0.0.5 or 10.0.0.0/8", text)
	}
	target.Set(reflect.ValueOf(prefix))
	return nil
}))
