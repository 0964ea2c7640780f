package cdpgate

type ignoreCertificatesParams struct {
	Ignore bool `json:"ignore"`
}

// ignoreCertificateErrors is never forwarded: the browser sees only the network gate's certificate.
// It succeeds, because clients that send it do not start otherwise.
func ignoreCertificateErrors(cmd *command, p ignoreCertificatesParams) {
	if p.Ignore {
		cmd.client.gate.config.Arbiter.Advise(cmd.attempt(""), "The client asked to ignore certificate errors, but every certificate is still verified. "+
			"To trust a private or self-signed one, name it in the policy's upstream.ca_file.")
	}
	cmd.succeed()
}
