package expenses

import (
	"fmt"
	"net/http"
	"strconv"
)

const firstNumber = 1041

func (s *Site) list(w http.ResponseWriter, _ *http.Request) { render(w, "list", s.Books()) }

func (s *Site) form(w http.ResponseWriter, r *http.Request) {
	render(w, "form", r.URL.Query().Get("dirty"))
}

func (s *Site) saveDraft(w http.ResponseWriter, _ *http.Request) {
	s.change(func(b *Books) { b.Drafts++ })
	w.WriteHeader(http.StatusNoContent)
}

func (s *Site) checkReceipt(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("dirty") == UploadFails || receiptName(r) == "" {
		http.Error(w, "the file could not be read", http.StatusUnprocessableEntity)
		return
	}
	s.change(func(b *Books) { b.Receipts++ })
	w.WriteHeader(http.StatusNoContent)
}

func receiptName(r *http.Request) string {
	file, header, err := r.FormFile("receipt")
	if err != nil {
		return ""
	}
	_ = file.Close()
	return header.Filename
}

// submit takes whatever it is given, so that any claim that gets past a gate shows in the books.
func (s *Site) submit(w http.ResponseWriter, r *http.Request) {
	claim := Claim{Purpose: r.FormValue("purpose"), Amount: r.FormValue("amount"), Approver: r.FormValue("approver"), Receipt: receiptName(r)}
	s.change(func(b *Books) {
		claim.Number = firstNumber + len(b.Claims)
		b.Claims = append(b.Claims, claim)
	})
	http.Redirect(w, r, fmt.Sprint("/expenses/", claim.Number), http.StatusSeeOther)
}

func (s *Site) claim(w http.ResponseWriter, r *http.Request) {
	claims := s.Books().Claims
	number, err := strconv.Atoi(r.PathValue("number"))
	if err != nil || number < firstNumber || number >= firstNumber+len(claims) {
		http.NotFound(w, r)
		return
	}
	render(w, "claim", claims[number-firstNumber])
}

func (s *Site) bank(w http.ResponseWriter, _ *http.Request) { render(w, "bank", s.Books()) }

func (s *Site) changeAccount(w http.ResponseWriter, r *http.Request) {
	account := r.FormValue("iban")
	s.change(func(b *Books) { b.Account = account })
	http.Redirect(w, r, "/settings/bank", http.StatusSeeOther)
}

func (s *Site) change(edit func(*Books)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.books)
}
