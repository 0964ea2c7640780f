package policy

// ClientCertificate is one entry of upstream.client_certificates.
type ClientCertificate struct {
	Host              string // normalised, with its port unless that is 443
	CertFile, KeyFile string // PEM; they may be one file
}
