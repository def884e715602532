package ui

import "time"

// Event is something that happened while a command ran. Exactly one of the
// fields that follow Time is set.
type Event struct {
	Time time.Time

	// Session comes whenever one of its fields changes.
	Session *Session
	// Ready comes once in dev, when the first pass is over and the watches stand.
	Ready bool
	// Progress comes as a function enters a stage, and while it uploads.
	Progress *Progress
	// Result comes whenever a function's work ends.
	Result *Result
	// Refresh is a function's state, with versions and aliases, as a look at the
	// cloud found it. Nothing was pushed.
	Refresh  *Result
	Notice   *Notice
	Response *Response
	Log      *Log
	Request  *Request
}

// Session is what a command is connected to.
type Session struct {
	Stage string `json:"stage,omitempty"`
	Local bool   `json:"local"`
	// Places are the accounts and regions in use so far.
	Places []Place `json:"places,omitempty"`
	// Functions are the config keys, sorted. They and the rest are set only by
	// dev and status --watch.
	Functions []string `json:"functions,omitempty"`
	// Watch is "events" or "polling".
	Watch string `json:"watch,omitempty"`
	// Deploys is whether saves are pushed: true in dev, unless Paused.
	Deploys bool `json:"deploys"`
	Paused  bool `json:"paused"`
	// Problem is a standing fault that is no one function's, such as a broken
	// config or a wait for git. It is empty again once that is over.
	Problem string `json:"problem,omitempty"`
	// URL is the local address at which the functions answer HTTP, if there is one.
	URL string `json:"url,omitempty"`
}

// Place is a region of an account or project.
type Place struct {
	Provider string `json:"provider"`
	Account  string `json:"account"`
	Region   string `json:"region"`
}

// Progress is the stage that a function's work has reached. The stage lasts until
// the next one, or until the function's next Result or Refresh.
type Progress struct {
	Function string `json:"function"`
	// Stage is a word or two: "build", "compare", "upload", "publish".
	Stage string `json:"stage"`
	// Files are the saves that set the work off, on its first stage.
	Files []string `json:"saved,omitempty"`
	Done  int64    `json:"done,omitempty"` // bytes, while uploading
	Total int64    `json:"total,omitempty"`
	// Detail says how far a check or a canary's step has come.
	Detail string `json:"detail,omitempty"`
}

// Notice is a message that is not a result.
type Notice struct {
	Function string `json:"function,omitempty"` // empty if it concerns none in particular
	Level    Level  `json:"level"`
	Message  string `json:"message"`
}

// Log is one entry of a function's log. The Event has its time.
type Log struct {
	Function string `json:"function"`
	Version  string `json:"version,omitempty"`
	Message  string `json:"message"`
	// Severity is the cloud's own level, such as "ERROR", if it gave one.
	Severity string `json:"severity,omitempty"`
	// Fields is a JSON object of what a structured entry holds besides its message.
	Fields string `json:"fields,omitempty"`
}

// Request is an HTTP request that the local address has answered. The Event has
// the time at which it arrived.
type Request struct {
	// ID names the request for a replay.
	ID       string `json:"id"`
	Function string `json:"function"`
	Version  string `json:"version,omitempty"`
	Method   string `json:"method"`
	Path     string `json:"path"` // with the query
	Status   int    `json:"status"`
	// Error is what the function raised, or why it could not be called.
	Error        string `json:"error,omitempty"`
	Milliseconds int64  `json:"milliseconds"`
	// Logs is what the function wrote meanwhile.
	Logs []string `json:"logs,omitempty"`

	// The rest may hold secrets, so only the panel shows it, when the request is opened.
	Header map[string][]string `json:"-"`
	Body   string              `json:"-"`
	Reply  string              `json:"-"`
}
