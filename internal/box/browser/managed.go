package browser

// managedPolicy turns off what has no flag. It outranks a kept profile's settings.
// Spelling is turned off by language, since Chromium still downloads a dictionary under SpellcheckEnabled: false.
const managedPolicy = `{
	"AlternateErrorPagesEnabled": false,
	"AutofillAddressEnabled": false,
	"AutofillCreditCardEnabled": false,
	"BrowserSignin": 0,
	"PasswordLeakDetectionEnabled": false,
	"PasswordManagerEnabled": false,
	"RestoreOnStartup": 5,
	"SafeBrowsingProtectionLevel": 0,
	"ScreenCaptureAllowed": false,
	"SearchSuggestEnabled": false,
	"SpellCheckServiceEnabled": false,
	"SpellcheckLanguageBlocklist": [
		"af", "bg", "ca", "cs", "cy", "da", "de", "de-DE", "el", "en", "en-AU", "en-CA", "en-GB", "en-GB-oxendict",
		"en-US", "es", "es-419", "es-AR", "es-ES", "es-MX", "es-US", "et", "fa", "fo", "fr", "fr-FR", "he", "hi",
		"hr", "hu", "hy", "id", "it", "it-IT", "ko", "lt", "lv", "nb", "nl", "pl", "pt", "pt-BR", "pt-PT", "ro", "ru",
		"sh", "sk", "sl", "sq", "sr", "sv", "ta", "tg", "tr", "uk", "vi"
	],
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
