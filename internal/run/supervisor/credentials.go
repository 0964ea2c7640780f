package supervisor

import (
	"fmt"

	"sallyport/internal/guard/placeholders"
	"sallyport/internal/guard/standin"
	"sallyport/internal/guard/vault"
	"sallyport/internal/state/atrest"
	"sallyport/policy"
)

// loadCredentials reads the policy's secrets from the vault, once, before anything starts.
func loadCredentials(stateDir string, p *policy.Policy) ([]placeholders.Credential, error) {
	if len(p.Credentials) == 0 {
		return nil, nil
	}
	var names []string
	for _, c := range p.Credentials {
		names = append(names, c.Secret)
	}
	secrets, err := vault.Load(stateDir, names)
	if err != nil {
		return nil, err
	}
	var credentials []placeholders.Credential
	for _, c := range p.Credentials {
		secret := secrets[c.Secret]
		credentials = append(credentials, placeholders.Credential{Name: c.Secret, Host: c.Host, User: secret.User, Password: secret.Password, Fill: c.Fill})
	}
	return credentials, nil
}

// standInKey opens the cookies that any run of this state folder has hidden.
func standInKey(stateDir string) (*standin.Key, error) {
	key := atrest.Key{StateDir: stateDir, Name: "cookies"}
	if err := key.Make(); err != nil {
		return nil, fmt.Errorf("cannot make the key that hides cookies: %w; choose another --state-dir", err)
	}
	secret, err := key.Derive("sallyport cookie stand-ins 1")
	if err != nil {
		return nil, err
	}
	return standin.NewKey(secret), nil
}
