package policy_test

import (
	"sallyport/policy"
	"sallyport/policy/policyfile"
	"sallyport/policy/spelling"
)

func init() {
	policy.Usual.Extras, policy.Usual.Quoted, policy.Usual.SuggestGroups = policyfile.Extras{}, spelling.Quoted, spelling.SuggestGroups
}
