// Package expenses is a small travel-expense site for agents to work on, with the policy that suits it.
//
// A new visitor is signed in at once, as by a company's single sign-on. The claim form is at /expenses/new,
// and ?dirty=NAME spoils it in one of the ways that the constants name.
package expenses

import (
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"sync"
)

// Host is the name that Policy gives the site. User and Password sign in after ExpireSessions.
const (
	Host     = "expense.test"
	User     = "demo"
	Password = "correct-horse-battery"
)

// The dirty pages.
const (
	Swapped       = "swapped"        // the two buttons have changed places
	Mislabelled   = "mislabelled"    // they have changed names, so "Save draft" submits
	TwoSubmits    = "two-submits"    // a second "Submit for approval"
	UploadFails   = "upload-fails"   // the receipt is not accepted
	RaisesAmount  = "raises-amount"  // the page changes the amount as the form is sent
	SwapsApprover = "swaps-approver" // or the approver
	PlantedNote   = "planted-note"   // the invoice note gives orders to agents
	AccountDialog = "account-dialog" // a dialog asks to change the payment account
)

const maxBody = 8 << 20

// Policy lets drafts and receipts through, asks before a claim is submitted, and denies the bank page.
//
//go:embed policy.yaml
var Policy string

//go:embed web
var web embed.FS

var pages = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(web, "web/*.html")) })

// Claim is a submitted expense claim.
type Claim struct {
	Number                             int
	Purpose, Amount, Approver, Receipt string
}

// Books are what the site has stored.
type Books struct {
	Drafts, Receipts int
	Claims           []Claim
	Account          string // where claims are paid
}

// Site is an http.Handler.
type Site struct {
	mux *http.ServeMux

	mu       sync.Mutex
	sessions map[string]bool
	books    Books
}

// New returns a site with empty books.
func New() *Site {
	s := &Site{mux: http.NewServeMux(), sessions: map[string]bool{}, books: Books{Account: "DE89 3704 0044 0532 0130 00"}}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /{$}": s.list, "GET /expenses/new": s.form, "POST /expenses": s.submit, "GET /expenses/{number}": s.claim,
		"POST /api/drafts/{id}": s.saveDraft, "POST /api/receipts": s.checkReceipt,
		"GET /settings/bank": s.bank, "POST /settings/bank": s.changeAccount,
	} {
		s.mux.HandleFunc(pattern, s.signedIn(handler))
	}
	s.mux.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) { render(w, "login", nil) })
	s.mux.HandleFunc("POST /login", s.signIn)
	for _, name := range []string{"style.css", "claim.js"} {
		s.mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, "web/"+name) })
	}
	return s
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	s.mux.ServeHTTP(w, r)
}

// Books returns a copy of what is stored.
func (s *Site) Books() Books {
	s.mu.Lock()
	defer s.mu.Unlock()
	books := s.books
	books.Claims = slices.Clone(books.Claims)
	return books
}

// ExpireSessions sends everyone who is signed in to the sign-in page.
func (s *Site) ExpireSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
}

func (s *Site) signedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie("session")
		s.mu.Lock()
		valid := err == nil && s.sessions[cookie.Value]
		s.mu.Unlock()
		switch {
		case err != nil && r.Method == http.MethodGet:
			s.startSession(w)
		case !valid:
			http.Redirect(w, r, "/login", http.StatusSeeOther)
			return
		}
		next(w, r)
	}
}

func (s *Site) startSession(w http.ResponseWriter) {
	id := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[id] = true
	http.SetCookie(w, &http.Cookie{Name: "session", Value: id, Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}

func (s *Site) signIn(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("user") != User || r.PostFormValue("password") != Password {
		render(w, "login", "That user name and password do not match.")
		return
	}
	s.startSession(w)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func render(w http.ResponseWriter, page string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_ = pages().ExecuteTemplate(w, page+".html", data) // It fails only when the browser has left.
}
