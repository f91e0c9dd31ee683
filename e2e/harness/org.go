package harness

import (
	"crypto/rand"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"countersign/internal/access"
	"countersign/internal/account"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/setup"
)

// Password is every test account's.
const Password = "a long enough passphrase"

// Org is an org named Acme, with its owner.
type Org struct {
	ID     string
	Server *Server
	Owner  *Person
	id     id.Org
}

// Person is a member, calling with a personal token.
type Person struct {
	Client
	ID    string
	Email string
}

// Agent is one connection of an agent.
type Agent struct {
	Client
	ID           string
	ConnectionID string
}

// passwordHash is made once: hashing is slow on purpose.
var passwordHash struct {
	sync.Mutex
	value string
}

// NewAccount creates an account that is in no org.
func (s *Server) NewAccount(tb testing.TB, name string) account.Account {
	tb.Helper()
	a := account.Account{ID: id.New[id.Account](), Email: strings.ToLower(rand.Text()) + "@example.com", Name: name}
	passwordHash.Lock()
	defer passwordHash.Unlock()
	if passwordHash.value != "" {
		s.Exec(tb, `INSERT INTO accounts (id, email, name, password_hash) VALUES ($1, $2, $3, $4)`, a.ID, a.Email, a.Name, passwordHash.value)
		return a
	}
	a, err := account.NewStore(s.DB.People).Create(tb.Context(), account.Details{Email: a.Email, Name: name, Password: Password})
	if err == nil {
		err = s.DB.People.QueryRow(tb.Context(), `SELECT password_hash FROM accounts WHERE id = $1`, a.ID).Scan(&passwordHash.value)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

// NewOrg creates an org with Agent writes "on" or "off" and all else at its default.
func (s *Server) NewOrg(tb testing.TB, agentWrites policy.Switch) *Org {
	tb.Helper()
	owner := s.NewAccount(tb, "The owner")
	orgID, err := setup.CreateOrg(tb.Context(), access.NewReader(s.DB, ""), owner.ID, org.New{Name: "Acme", AgentWrites: agentWrites})
	if err != nil {
		tb.Fatal(err)
	}
	o := &Org{ID: orgID.String(), Server: s, id: orgID}
	o.Owner = o.person(tb, owner)
	return o
}

// Member adds a new account to the org.
func (o *Org) Member(tb testing.TB, role change.Role) *Person {
	tb.Helper()
	a := o.Server.NewAccount(tb, "The "+string(role))
	o.Server.Exec(tb, `INSERT INTO members (org_id, account_id, role) VALUES ($1, $2, $3)`, o.id, a.ID, role)
	return o.person(tb, a)
}

func (o *Org) person(tb testing.TB, a account.Account) *Person {
	tb.Helper()
	token, hash := access.NewToken(access.PersonalToken, o.id)
	o.Server.Send(tb, func(b *change.Batch) {
		agent.QueueToken(b, o.id, hash, agent.Token{ID: id.New[id.Token](), Account: a.ID, Name: "Tests", ExpiresAt: new(time.Now().Add(24 * time.Hour))})
	})
	return &Person{Client: Client{URL: o.Server.URL, Token: token}, ID: a.ID.String(), Email: a.Email}
}

// Set has the owner change settings.
func (o *Org) Set(tb testing.TB, settings J) {
	tb.Helper()
	o.Owner.Patch(tb, "/api/orgs/"+o.ID+"/settings", settings).Want(http.StatusOK)
}

// Administer has the owner make an administrative change, such as set_rule or set_folder.
func (o *Org) Administer(tb testing.TB, op string, payload J) {
	tb.Helper()
	o.Owner.Change(tb, J{"op": op, "payload": payload}).Want(http.StatusOK)
}

// Key issues a key for an agent of the caller's. more adds to the request.
func (c Client) Key(tb testing.TB, agentName, scope string, more ...J) *Agent {
	tb.Helper()
	request := J{"agent": agentName, "scope": scope}
	for _, members := range more {
		maps.Copy(request, members)
	}
	key := c.Post(tb, "/api/tokens", request).Want(http.StatusCreated)
	return &Agent{Client: Client{URL: c.URL, Token: key.Text("token")}, ID: key.Text("agent_id"), ConnectionID: key.Text("id")}
}
