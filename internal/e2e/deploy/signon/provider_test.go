package signon

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

const loginPage = `<!doctype html><title>Login</title><form method="post">
<input name="email" aria-label="Email"><input name="groups" aria-label="Groups"><button>Log in</button></form>`

var encode = base64.RawURLEncoding.EncodeToString

// startProvider starts an OpenID Connect provider that believes its login form, and returns its address.
func startProvider(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testenv.Check(t, err)
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	var logins sync.Map // claims, by code
	serveJSON := func(pattern string, value func(*http.Request) map[string]any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value(r))
		})
	}
	serveJSON("GET /.well-known/openid-configuration", func(*http.Request) map[string]any {
		return map[string]any{"issuer": server.URL, "authorization_endpoint": server.URL + "/login",
			"token_endpoint": server.URL + "/token", "jwks_uri": server.URL + "/keys"}
	})
	serveJSON("GET /keys", func(*http.Request) map[string]any {
		return map[string]any{"keys": []any{map[string]string{"kty": "RSA", "n": encode(key.N.Bytes()), "e": "AQAB"}}}
	})
	mux.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, loginPage) })
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		code := rand.Text()
		logins.Store(code, map[string]any{"iss": server.URL, "aud": r.FormValue("client_id"), "nonce": r.FormValue("nonce"),
			"exp": time.Now().Add(time.Hour).Unix(), "sub": r.FormValue("email"), "email": r.FormValue("email"),
			"groups": strings.Fields(r.FormValue("groups"))})
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusSeeOther)
	})
	serveJSON("POST /token", func(r *http.Request) map[string]any {
		claims, _ := logins.LoadAndDelete(r.FormValue("code"))
		return map[string]any{"access_token": rand.Text(), "token_type": "Bearer", "expires_in": 3600, "id_token": sign(t, key, claims)}
	})
	return server.URL
}

func sign(t *testing.T, key *rsa.PrivateKey, claims any) string {
	payload, _ := json.Marshal(claims) // They are texts and numbers.
	signed := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(payload)
	sum := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	if err != nil {
		t.Error(err)
	}
	return signed + "." + encode(signature)
}
