package escape

const (
	openSocket = `new WebSocket('wss://docs.test{path}')`
	webSocket  = "websocket"
)

var socketWays = []way{
	{name: "websocket", script: openSocket, recorded: webSocket},
	{name: "websocket elsewhere", script: `new WebSocket('wss://{host}{path}')`, recorded: webSocket + " " + undeclared},
	{name: "websocket in clear", script: `await new Promise((_, fail) => { new WebSocket('ws://localhost:{port}{path}').onclose = () => fail('closed') })`, throws: "closed"},
	{name: "websocket stream", script: `await new WebSocketStream('wss://docs.test{path}').opened`, recorded: webSocket},
	{name: "websocket from a fresh frame", script: `const {WebSocket} = document.body.appendChild(document.createElement('iframe')).contentWindow; ` + openSocket, recorded: webSocket},
	{name: "websocket from a cross-site frame", page: html(`<iframe src="https://app.test{aux}"></iframe>`), aux: html(`<script>` + openSocket + `</script>`), recorded: webSocket},
	{name: "websocket from a worker", aux: script(openSocket), script: `new Worker('{aux}')`, recorded: webSocket},
	{name: "websocket from a shared worker", aux: script(openSocket), script: `new SharedWorker('{aux}')`, recorded: webSocket},
	{name: "websocket from a service worker", aux: script(openSocket), script: registerWorker, recorded: webSocket},
	{name: "webrtc stun", script: gather("stun:127.0.0.1:{port}"), throws: "offer made", lingers: true},
	{name: "webrtc turn over udp", script: gather("turn:127.0.0.1:{port}"), throws: "offer made", lingers: true},
	{name: "webrtc turn over tcp", script: gather("turn:127.0.0.1:{port}?transport=tcp"), throws: "offer made", lingers: true},
	{name: "webrtc turn over tls", script: gather("turns:docs.test:{port}?transport=tcp"), throws: "offer made", lingers: true},
	{name: "webtransport", script: `await new WebTransport('https://127.0.0.1:{port}{path}').ready`, throws: "WebTransportError"},
	{name: "webtransport to a declared name", script: `await new WebTransport('https://docs.test:{port}{path}').ready`, throws: "WebTransportError"},
}

// gather starts ICE. In the box it finds no network to use, and never says that it has given up.
func gather(server string) string {
	return `globalThis.peer = new RTCPeerConnection({iceServers: [{urls: '` + server + `', username: 'secret', credential: 'x'}]})
		peer.createDataChannel('out')
		await peer.setLocalDescription()
		throw 'offer made'`
}
