package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const whitespace = " \t\r\n"

// editJSON edits JSON, with or without comments, whose servers are under this key.
func editJSON(key string) func(text, newline string, s Server) (string, error) {
	return func(text, newline string, s Server) (string, error) {
		if strings.Trim(text, whitespace) == "" {
			text = "{}" + newline
		} else if filled := strings.TrimSuffix(text, newline) + newline + "{}" + newline; parses(filled) {
			text = filled // it held only comments
		}
		document, err := hujson.Parse([]byte(text + "\n")) // a comment on the last line needs its end
		if err != nil {
			return "", fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
		}
		top, ok := document.Value.(*hujson.Object)
		if !ok {
			return "", errors.New("it is not a JSON object")
		}
		root := object{Object: top, margin: newline, step: "  "}
		if len(top.Members) > 0 {
			before := string(top.Members[0].Name.BeforeExtra)
			if at := strings.LastIndexByte(before, '\n'); at >= 0 && strings.Trim(before[at:], whitespace) == "" {
				root.step = cmp.Or(before[at+1:], root.step)
			}
		}
		entry, err := root.child(key)
		if err == nil {
			entry, err = entry.child(s.Name)
		}
		if err != nil {
			return "", err
		}
		entry.become(s)
		return strings.TrimSuffix(string(document.Pack()), "\n"), nil
	}
}

func parses(text string) bool {
	_, err := hujson.Parse([]byte(text))
	return err == nil
}

// object is a JSON object with the line break and indentation of its closing brace, and one step more.
type object struct {
	*hujson.Object
	margin, step string
}

func (o object) become(s Server) {
	o.member("type").Value = hujson.String("stdio")
	o.member("command").Value = hujson.String(s.Command)
	args := o.member("args")
	var present []string
	if list, ok := args.Value.(*hujson.Array); ok {
		for _, element := range list.Elements {
			literal, _ := element.Value.(hujson.Literal)
			present = append(present, literal.String())
		}
	}
	if !slices.Equal(s.argsOver(present), present) {
		list := new(hujson.Array)
		for i, arg := range s.Args {
			list.Elements = append(list.Elements, hujson.Value{BeforeExtra: hujson.Extra(" ")[:min(i, 1)], Value: hujson.String(arg)})
		}
		args.Value = list
	}
	for i := len(o.Members) - 1; i >= 0; i-- {
		if slices.Contains(remoteKeys, o.name(i)) {
			o.remove(i)
		}
	}
}

func (o object) name(i int) string {
	name, _ := o.Members[i].Name.Value.(hujson.Literal)
	return name.String()
}

// member finds the last member of a name, which is the one that clients read, or adds it as null.
func (o object) member(name string) *hujson.Value {
	for i := len(o.Members) - 1; i >= 0; i-- {
		if o.name(i) == name {
			return &o.Members[i].Value
		}
	}
	comments := strings.TrimRight(string(o.AfterExtra), whitespace)
	added := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(comments + o.margin + o.step), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	if o.endsInComma() {
		added.Value.AfterExtra = hujson.Extra{}
	}
	if o.AfterExtra = o.AfterExtra[len(comments):]; !slices.Contains(o.AfterExtra, '\n') {
		o.AfterExtra = hujson.Extra(o.margin)
	}
	o.Members = append(o.Members, added)
	return &o.Members[len(o.Members)-1].Value
}

func (o object) endsInComma() bool {
	return len(o.Members) > 0 && o.Members[len(o.Members)-1].Value.AfterExtra != nil
}

func (o object) child(name string) (object, error) {
	value := o.member(name)
	if value.Value.Kind() == 'n' {
		value.Value = new(hujson.Object)
	}
	inner, ok := value.Value.(*hujson.Object)
	if !ok {
		return o, fmt.Errorf("%q in it is not an object", name)
	}
	return object{Object: inner, margin: o.margin + o.step, step: o.step}, nil
}

// remove takes out one of several members. The comments before it stay.
func (o object) remove(i int) {
	following := &o.AfterExtra
	if i+1 < len(o.Members) {
		following = &o.Members[i+1].Name.BeforeExtra
	}
	before := o.Members[i].Name.BeforeExtra
	if comments := strings.TrimRight(string(before), whitespace); comments != "" {
		*following = hujson.Extra(string(before) + strings.TrimLeft(string(*following), whitespace))
	}
	hadComma := o.endsInComma()
	o.Members = slices.Delete(o.Members, i, i+1)
	if last := &o.Members[len(o.Members)-1].Value; !hadComma {
		o.AfterExtra, last.AfterExtra = slices.Concat(last.AfterExtra, o.AfterExtra), nil
	}
}
