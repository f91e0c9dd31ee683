package grant

import (
	"crypto/rand"
	"math/big"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/unicode/norm"

	"countersign/internal/change"
	"countersign/internal/policy"
)

// DeviceLifetime is how long a person has to answer a device.
const DeviceLifetime = 10 * time.Minute

// User codes have no vowels and no digits, so they spell nothing and no two characters look alike.
const (
	userCodeLetters = "BCDFGHJKLMNPQRSTVWXZ"
	userCodeLength  = 8
)

// UserCode is what a person carries from a terminal to the browser, as in BCDF-GHJK.
type UserCode string

// NewUserCode returns a random code.
func NewUserCode() UserCode {
	letters := make([]byte, userCodeLength)
	for i := range letters {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(userCodeLetters)))) // never fails
		letters[i] = userCodeLetters[n.Int64()]
	}
	return ParseUserCode(string(letters))
}

// ParseUserCode reads a code whatever its case, width, spaces and dashes. It returns "" if there is none.
func ParseUserCode(typed string) UserCode {
	letters := strings.Map(func(r rune) rune {
		if r < 'A' || r > 'Z' {
			return -1
		}
		return r
	}, strings.ToUpper(norm.NFKC.String(typed)))
	if len(letters) != userCodeLength {
		return ""
	}
	return UserCode(letters[:userCodeLength/2] + "-" + letters[userCodeLength/2:])
}

// Device is a computer's request to connect an agent (RFC 8628). All but Address is in the computer's own words.
type Device struct {
	CodeHash  []byte
	UserCode  UserCode
	Client    string
	Agent     string
	Computer  string
	Address   string
	Scope     policy.Scope
	WriteMode policy.WriteMode

	Denied, Allowed, Expired bool
}

const deviceQuery = `SELECT code_hash, user_code, client_id, agent, computer, address, scope, write_mode, denied,
	EXISTS (SELECT FROM oauth_grants g WHERE g.code_hash = d.code_hash), expires_at < now() FROM oauth_devices d WHERE `

func devicePlaces(d *Device) []any {
	return []any{&d.CodeHash, &d.UserCode, &d.Client, &d.Agent, &d.Computer, &d.Address, &d.Scope, &d.WriteMode, &d.Denied, &d.Allowed, &d.Expired}
}

// QueueDevice reads a request by its device code's hash.
func QueueDevice(b *pgx.Batch, hash []byte, into **Device) {
	change.QueueOne(b, into, devicePlaces, deviceQuery+`code_hash = $1`, hash)
}

// QueueDeviceByUserCode reads a request that has not expired.
func QueueDeviceByUserCode(b *pgx.Batch, code UserCode, into **Device) {
	change.QueueOne(b, into, devicePlaces, deviceQuery+`user_code = $1 AND expires_at > now()`, code)
}

// QueueCreateDevice stores a request.
func QueueCreateDevice(b *pgx.Batch, d *Device) {
	b.Queue(`INSERT INTO oauth_devices (code_hash, user_code, client_id, agent, computer, address, scope, write_mode, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, now() + $9::interval)`,
		d.CodeHash, d.UserCode, d.Client, d.Agent, d.Computer, d.Address, d.Scope, d.WriteMode, DeviceLifetime)
}

// QueueDenyDevice notes a person's no.
func QueueDenyDevice(b *pgx.Batch, d *Device) {
	b.Queue(`UPDATE oauth_devices SET denied = true WHERE code_hash = $1`, d.CodeHash)
}
