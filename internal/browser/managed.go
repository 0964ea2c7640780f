package browser

// managedPolicy turns off what has no flag. It outranks a kept profile's settings.
const managedPolicy = `{
	"AlternateErrorPagesEnabled": false,
	"AutofillAddressEnabled": false,
	"AutofillCreditCardEnabled": false,
	"BrowserSignin": 0,
	"PasswordLeakDetectionEnabled": false,
	"PasswordManagerEnabled": false,
	"RestoreOnStartup": 5,
	"SafeBrowsingProtectionLevel": 0,
	"SearchSuggestEnabled": false,
	"SpellcheckEnabled": false,
	"TranslateEnabled": false
}`

// managedPolicyFiles puts the policy where each brand of the browser looks.
func managedPolicyFiles() map[string]string {
	files := map[string]string{}
	for _, brand := range []string{"chromium", "chromium-browser", "opt/chrome", "opt/chrome_for_testing", "opt/edge"} {
		files["/etc/"+brand+"/policies/managed/sallyport.json"] = managedPolicy
	}
	return files
}
