package notice

// Remedy is what a refusal offers, in the log and in a run's timeline alike.
type Remedy struct {
	Line   string `json:"line,omitempty"`   // of the policy, that would admit it
	Flag   string `json:"flag,omitempty"`   // that would admit it
	Advice string `json:"advice,omitempty"` // where no line would
}

// RemedyOf sorts a decision's fix, and drops a flag in which a shell would find something to run.
func RemedyOf(fix, flag string) (r Remedy) {
	if plainFlag().MatchString(flag) {
		r.Flag = flag
	}
	if policyLine.MatchString(fix) {
		r.Line = fix
	} else {
		r.Advice = fix
	}
	return r
}
