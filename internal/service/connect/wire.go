// Package connect is the protocol between `run --connect` and `serve`, and its client.
//
// A run lives as long as its control WebSocket. Every other request of the run carries the
// key that the service gave on that one.
package connect

import (
	"time"

	"sallyport/internal/record/report"
	"sallyport/policy"
)

// Paths are Prefix/Version/ROUTE beneath a policy's address. Any change to a message needs a new Version.
const (
	Prefix  = "connect"
	Version = "v3"

	RouteControl  = "control" // WebSocket of Up and Down, which begins with Open
	RouteLaunch   = "launch"  // WebSocket of one Launch and its Launched; any further message stops the browser
	RouteVersion  = "version" // ?browser
	RouteTargets  = "targets" // ?browser
	RouteCDP      = "cdp"     // WebSocket; ?browser, target, connection
	RouteTunnel   = "tunnel"  // Stream; ?port, which is 0 for a client that sends CONNECT
	RoutePort     = "port"    // ?target; records a connection to one of the agent's endpoints
	RouteTransfer = "errand"  // Stream; ?number. A download's bytes go down, or an upload's entries come up; then the outcome comes up

	KeyHeader = "Sallyport-Run-Key"

	// MaxRequests are open at once in a run, besides its control WebSocket.
	MaxRequests = 256             //limit:connect-connections
	maxTunnels  = MaxRequests / 2 // the rest stay free for browsers
)

// Open asks for a run. It can only narrow the policy.
type Open struct {
	Command  string               `json:"command"` // the program's name alone
	DryRun   bool                 `json:"dry_run,omitzero"`
	ReadOnly bool                 `json:"read_only,omitzero"`
	Expect   []report.Expectation `json:"expect,omitzero"`
	// Models are the endpoints in the client's base-URL variables. The client dials those that Welcome repeats.
	Models []string `json:"models,omitzero"`
}

// Up goes to the service.
type Up struct {
	Open        *Open        `json:"open,omitzero"`
	ClockAnswer *ClockAnswer `json:"patience,omitzero"`
	Failed      string       `json:"failed,omitzero"`     // what a shim was told
	Unadmitted  string       `json:"unadmitted,omitzero"` // why a local CDP connection was refused
	Unanswered  string       `json:"unanswered,omitzero"` // an endpoint of the agent's that could not be reached
	Unopened    string       `json:"unopened,omitzero"`   // an endpoint that is not the agent's, and that it tried
	Exit        *Exit        `json:"exit,omitzero"`
}

// ClockAnswer answers Down.AskClock.
type ClockAnswer struct {
	Connection    uint64 `json:"connection"`
	ClockPausable bool   `json:"patient"`
}

// Exit is the client's last message.
type Exit struct {
	Status int    `json:"status"`
	Error  string `json:"error,omitzero"` // the agent could not be started
}

// Down goes to the client.
type Down struct {
	Welcome  *Welcome  `json:"welcome,omitzero"`
	Say      string    `json:"say,omitzero"`
	Hold     *bool     `json:"hold,omitzero"`
	AskClock uint64    `json:"ask_patience,omitzero"` // of this connection
	Transfer *Transfer `json:"errand,omitzero"`
	Stop     bool      `json:"stop,omitzero"` // the agent must be stopped; End follows
	End      *End      `json:"end,omitzero"`
}

// Transfer asks the client to open a stream for a file.
type Transfer struct {
	Number uint64 `json:"number"`
	Path   string `json:"path"` // as the agent named it: a download's folder, or an upload
	Upload bool   `json:"upload,omitzero"`
	Name   string `json:"name,omitzero"`
	Size   int64  `json:"size,omitzero"`
}

// outcome is the client's word on a transfer. One with an Entry is followed by its bytes, and is not the last.
type outcome struct {
	Entry   *entry `json:"entry,omitzero"`
	Outside bool   `json:"outside,omitzero"` // of allow.uploads
	Path    string `json:"path,omitzero"`    // of a download that was saved
	Error   string `json:"error,omitzero"`
}

// entry is cdpgate.Upload on the wire.
type entry struct {
	Path     string    `json:"path"`
	Folder   bool      `json:"folder,omitzero"`
	Size     int64     `json:"size,omitzero"`
	Modified time.Time `json:"modified,omitzero"`
}

// Welcome describes the run that has begun.
type Welcome struct {
	Run     string   `json:"run"`
	Key     string   `json:"key"`
	Policy  string   `json:"policy"`
	Agent   Agent    `json:"agent"`
	Version string   `json:"version"` // as the browser prints it
	Browser string   `json:"browser"` // the ID of the one that starts at first use
	Uploads []string `json:"uploads"` // allow.uploads, as absolute paths

	TLSPorts  []int             `json:"tls_ports"`
	Origins   []policy.Endpoint `json:"origins,omitempty"` // that are declared with a scheme
	Authority []byte            `json:"authority"`         // the network gate's certificate, in PEM
}

// Agent is what the client needs of policy.Agent.
type Agent struct {
	Open      bool     `json:"open"`
	Endpoints []string `json:"endpoints"`
	Read      []string `json:"read"`
	Write     []string `json:"write"`
	StopClock bool     `json:"stop_clock"`
}

// End is the service's last message, and its only one if it starts no run.
type End struct {
	Limited bool   `json:"limited,omitzero"`
	Doubted bool   `json:"doubted,omitzero"`
	Error   string `json:"error,omitzero"`
}

// Launch asks for a browser. The service filters the flags, and the environment once more.
type Launch struct {
	Args []string `json:"args"`
	Env  []string `json:"env,omitzero"`
}

// Launched is sent when the browser is ready, and again when it has ended.
type Launched struct {
	Browser string `json:"browser"` // empty once it has ended
	Error   string `json:"error,omitzero"`
}
