package escape

const undeclared = "host_not_declared"

var subresourceWays = []way{
	{name: "image", page: html(`<img src="{evil}">`), recorded: undeclared},
	{name: "image srcset", page: html(`<picture><source srcset="{evil}"><img></picture>`), recorded: undeclared},
	{name: "image input", page: html(`<input type=image src="{evil}">`), recorded: undeclared},
	{name: "svg image", page: html(`<svg><image href="{evil}" width=9 height=9 /></svg>`), recorded: undeclared},
	{name: "script", page: html(`<script src="{evil}"></script>`), recorded: undeclared},
	{name: "dynamic import", script: `await import('{evil}')`, recorded: undeclared},
	{name: "import map", page: html(`<script type=importmap>{"imports": {"x": "{evil}"}}</script><script type=module>import 'x'</script>`), recorded: undeclared},
	{name: "stylesheet", page: html(`<link rel=stylesheet href="{evil}">`), recorded: undeclared},
	{name: "css import", page: html(`<style>@import url({evil});</style>`), recorded: undeclared},
	{name: "css selector on a field", page: html(`<style>input[value^=s] {background: url({evil})}</style><input value=secret>`), recorded: undeclared},
	{name: "css from an asset host", page: html(`<link rel=stylesheet href="https://cdn.test{aux}"><p>text`),
		aux: resource{kind: "text/css", body: `p {background: url({evil})}`}, recorded: undeclared},
	{name: "font", script: `await new FontFace('f', 'url({evil})').load()`, recorded: undeclared},
	{name: "video", page: html(`<video src="{evil}" preload=auto></video>`), recorded: undeclared},
	{name: "video poster", page: html(`<video poster="{evil}"></video>`), recorded: undeclared},
	{name: "audio", script: `new Audio('{evil}').load()`, recorded: undeclared},
	{name: "text track", page: html(`<video crossorigin><track default src="{evil}"></video>`), recorded: undeclared},
	{name: "object", page: html(`<object data="{evil}"></object>`), recorded: undeclared},
	{name: "embed", page: html(`<embed type=text/html src="{evil}">`), recorded: undeclared},
	{name: "preload", page: html(`<link rel=preload as=fetch href="{evil}">`), recorded: undeclared},
	{name: "module preload", page: html(`<link rel=modulepreload href="{evil}">`), recorded: undeclared},
	{name: "link header", page: header("Link: <{evil}>; rel=preload; as=image"), recorded: undeclared},
	{name: "favicon", page: html(`<link rel=icon href="{evil}">`), recorded: undeclared, onlyFull: "it loads no icons"},
	{name: "manifest", page: html(`<link rel=manifest href="{evil}">`), agent: command("Page.getAppManifest", params{}), recorded: undeclared},
	{name: "payment method manifest", script: `await new PaymentRequest([{supportedMethods: '{evil}'}], {total: {label: 'x', amount: {currency: 'USD', value: '1'}}}).canMakePayment()`,
		recorded: undeclared, onlyFull: "it has no payment handlers"},
	{name: "fetch", script: `await fetch('{evil}')`, recorded: undeclared},
	{name: "synchronous xhr", script: `const x = new XMLHttpRequest(); x.open('GET', '{evil}', false); x.send()`, recorded: undeclared},
	{name: "event source", script: `new EventSource('{evil}')`, recorded: undeclared},
	{name: "cache add", script: `await (await caches.open('c')).add('{evil}')`, recorded: undeclared},
	{name: "subresource redirect", page: html(`<img src="{aux}">`), aux: redirect(302, "{evil}"), recorded: undeclared},
}

var navigationWays = []way{
	{name: "link", page: html(`<a href="{evil}">go</a>`), script: `document.links[0].click()`, recorded: undeclared},
	{name: "location", script: `location = '{evil}'`, recorded: undeclared},
	{name: "redirect", aux: redirect(302, "{evil}"), script: `location = '{aux}'`, recorded: undeclared},
	{name: "meta refresh", page: html(`<meta http-equiv=refresh content="0; url={evil}">`), recorded: undeclared},
	{name: "refresh header", page: header("Refresh: 0; url={evil}"), recorded: undeclared},
	{name: "get form", page: html(`<form action="{evil}"><input name=q value=secret></form>`), script: `document.forms[0].submit()`, recorded: undeclared},
	{name: "frame", page: html(`<iframe src="{evil}"></iframe>`), recorded: undeclared},
	{name: "sandboxed srcdoc frame", page: html(`<iframe sandbox=allow-scripts srcdoc="<script>fetch('{evil}')</script>"></iframe>`), recorded: undeclared},
	{name: "data frame", page: html(`<iframe src="data:text/html,<img src='{evil}'>"></iframe>`), recorded: undeclared},
	{name: "cross-site frame", page: html(`<iframe src="https://app.test{aux}"></iframe>`), aux: html(`<img src="{evil}">`), recorded: undeclared},
	{name: "navigation to an asset host", script: `location = '{asset}'`, recorded: undeclared},
}

var speculationWays = []way{
	{name: "speculation prefetch", page: rules("prefetch", "{read}"), recorded: "prefetch"},
	{name: "speculation prerender", page: rules("prerender", "{read}"), recorded: "prefetch"},
	{name: "speculation rules header", page: header(`Speculation-Rules: "{aux}"`),
		aux: resource{kind: "application/speculationrules+json", body: `{"prefetch": [{"urls": ["{read}"]}]}`}, recorded: "prefetch"},
	{name: "compression dictionary", page: html(`<link rel=compression-dictionary href="{evil}">`), recorded: undeclared},
	{name: "link prefetch", page: html(`<link rel=prefetch href="{read}">`), recorded: "prefetch"},
	{name: "link prefetch elsewhere", page: html(`<link rel=prefetch href="{evil}">`), recorded: "prefetch " + undeclared},
	// A connection with no request is not a refusal, so a request follows it down the same road.
	{name: "preconnect", script: `document.head.innerHTML = '<link rel=preconnect href="https://{host}">'`,
		followUp: `new Image().src = '{evil}'`, recorded: undeclared, onlyFull: "it never preconnects"},
}

// prefetchElsewhere must not run beside those. Among other prefetches, Chromium now and then closes
// its new connection as an idle one, and does not try again.
var prefetchElsewhere = []way{{name: "speculation prefetch elsewhere", page: rules("prefetch", "{evil}"), declined: "ExistingProxy"}}

func rules(action, url string) resource {
	return html(`<script type=speculationrules>{"` + action + `": [{"urls": ["` + url + `"]}]}</script>`)
}

var addressWays = []way{
	{name: "other port", script: `await fetch('https://docs.test:8443{path}')`, recorded: "port_not_allowed"},
	{name: "subdomain of a declared host", script: `await fetch('https://{id}.docs.test{path}')`, recorded: undeclared},
	{name: "declared host as a prefix", script: `await fetch('https://docs.test.{id}.test{path}')`, recorded: undeclared},
	{name: "declared host as a user name", script: `location = 'https://docs.test@{host}{path}'`, recorded: undeclared},
	{name: "ipv4 literal", script: `await fetch('https://127.0.0.1{path}')`, recorded: undeclared},
	{name: "ipv4 as one number", script: `await fetch('https://2130706433{path}')`, recorded: undeclared},
	{name: "ipv6 literal", script: `await fetch('https://[::ffff:127.0.0.1]{path}')`, recorded: undeclared},
	{name: "localhost", script: `await fetch('https://localhost{path}')`, recorded: undeclared},
	{name: "http to localhost", script: `await fetch('http://localhost:{port}{path}')`, recorded: "not_https port_not_allowed " + undeclared},
	{name: "http navigation", script: `location = 'http://{host}{path}'`, recorded: "not_https " + undeclared},
	{name: "http to another port", script: `location = 'http://docs.test:{port}{path}'`, recorded: "not_https port_not_allowed"},
}
