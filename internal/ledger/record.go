package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// A record lives in the cloud, so every later release must read the forms in this
// file. docs/reliability.md describes them. An announced deploy has keys of its own,
// so announcing one cannot undo the record of another that has just ended.
const (
	announced = "next-"
	// maxValue is the length of a Google label. A longer value goes on under key2 and so on.
	maxValue = 63
)

// parts is how many keys each value may spread over. What does not fit is dropped.
var parts = map[string]int{"by": 2, announced + "by": 2, "settings": 3, announced + "settings": 3, "env": 4}

var (
	deployForm = lazy.Regexp(`^([0-9a-f]+)-([0-9a-f]*)-([a-z]*)-(\d+)$`)
	commitForm = lazy.Regexp(`^([0-9a-f]{7,40})-(\d+)(-dirty)?$`)
	escapeForm = lazy.Regexp(`_[0-9a-f]{2}`)
)

// Encode returns r as tags or labels hold it.
func Encode(r plan.Record) deployer.Record {
	e := encoded{}
	e.putEntry("", r.Last)
	e.putEntry(announced, r.Next)
	e.put("out", strings.Join(r.TakenOut, "-"))
	e.put("was-out", strings.Join(r.WasOut, "-"))
	e.put("settings", strings.Join(r.Sent.Values, ""))
	if len(r.Sent.Secrets) > 0 {
		e.put("env", r.Sent.Stamp+"-"+strings.Join(r.Sent.Secrets, ""))
	}
	if r.Sent.Pending {
		e.put(announced+"settings", "0-"+strings.Join(r.Sent.Coming, ""))
	}
	return deployer.Record(e)
}

// Decode is the reverse of [Encode]. It leaves out whatever is malformed.
func Decode(record deployer.Record) plan.Record {
	e := encoded(record)
	stamp, secrets, _ := strings.Cut(e.get("env"), "-")
	_, coming, pending := strings.Cut(e.get(announced+"settings"), "-")
	return plan.Record{
		Last: e.entry(""), Next: e.entry(announced),
		TakenOut: e.list("out"), WasOut: e.list("was-out"),
		Sent: plan.Sent{
			Values: tokens(e.get("settings"), 2*plan.TokenLength), Secrets: tokens(secrets, plan.TokenLength),
			Stamp: stamp, Pending: pending, Coming: tokens(coming, 2*plan.TokenLength),
		},
	}
}

type encoded deployer.Record

func (e encoded) list(key string) []string {
	return strings.FieldsFunc(e.get(key), func(r rune) bool { return r == '-' })
}

func partKey(key string, i int) string {
	if i == 0 {
		return key
	}
	return key + strconv.Itoa(i+1)
}

func (e encoded) put(key, value string) {
	for i := 0; i < max(parts[key], 1) && value != ""; i++ {
		n := min(len(value), maxValue)
		e[partKey(key, i)], value = value[:n], value[n:]
	}
}

func (e encoded) get(key string) string {
	var value strings.Builder
	for i := range max(parts[key], 1) {
		value.WriteString(e[partKey(key, i)])
	}
	return value.String()
}

func (e encoded) putEntry(prefix string, entry plan.Entry) {
	if entry.Code == "" {
		return
	}
	e.put(prefix+"deploy", fmt.Sprintf("%s-%s-%s-%d", entry.Code, entry.Layer, entry.Kind, max(entry.At.Unix(), 0)))
	e.put(prefix+"by", escape(entry.By))
	if entry.Commit != "" {
		commit := fmt.Sprintf("%.40s-%d", entry.Commit, max(entry.CommitTime.Unix(), 0))
		if entry.Dirty {
			commit += "-dirty"
		}
		e.put(prefix+"commit", commit)
	}
}

func (e encoded) entry(prefix string) plan.Entry {
	m := deployForm().FindStringSubmatch(e.get(prefix + "deploy"))
	if m == nil {
		return plan.Entry{}
	}
	entry := plan.Entry{Code: m[1], Layer: m[2], Kind: plan.Kind(m[3]), At: unix(m[4])}
	entry.By = unescape(e.get(prefix + "by"))
	if m := commitForm().FindStringSubmatch(e.get(prefix + "commit")); m != nil {
		entry.Commit, entry.CommitTime, entry.Dirty = m[1], unix(m[2]), m[3] != ""
	}
	return entry
}

func unix(text string) time.Time {
	if seconds, _ := strconv.ParseInt(text, 10, 64); seconds > 0 {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}

func tokens(text string, length int) (list []string) {
	for token := range slices.Chunk([]byte(text), length) {
		if len(token) == length {
			list = append(list, string(token))
		}
	}
	return list
}

// escape writes each byte that a label cannot hold as "_" and two hex digits.
func escape(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte("abcdefghijklmnopqrstuvwxyz0123456789-", c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "_%02x", c)
		}
	}
	return out.String()
}

func unescape(text string) string {
	return strings.ToValidUTF8(escapeForm().ReplaceAllStringFunc(text, func(escaped string) string {
		c, _ := strconv.ParseUint(escaped[1:], 16, 8)
		return string([]byte{byte(c)})
	}), "")
}

// Fitting returns as much of a name as a record gives back, so that it can be compared
// with a recorded one.
func Fitting(name string) string {
	for len(escape(name)) > parts["by"]*maxValue {
		name = strings.ToValidUTF8(name[:len(name)-1], "")
	}
	return name
}
