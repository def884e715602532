package google

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// ref names a function or a Cloud Run service.
type ref struct{ Project, Region, ID string }

func refOf(r *http.Request) ref {
	return ref{r.PathValue("project"), r.PathValue("region"), r.PathValue("id")}
}

func (f ref) location() string { return "projects/" + f.Project + "/locations/" + f.Region }
func (f ref) function() string { return f.location() + "/functions/" + f.ID }
func (f ref) service() string  { return f.location() + "/services/" + f.serviceID() }

// serviceID is the name that Cloud Run knows a function by.
func (f ref) serviceID() string { return strings.ToLower(strings.ReplaceAll(f.ID, "_", "-")) }

// projectNumber gives every project id a stable number of twelve digits.
func (f ref) projectNumber() int64 { return 1e11 + int64(crc32.ChecksumIEEE([]byte(f.Project))) }

func (f ref) computeAccount() string {
	return fmt.Sprintf("%d-compute@developer.gserviceaccount.com", f.projectNumber())
}

// record is the document that holds everything under one name, so that a
// function and its service change together.
type record struct {
	Ref      ref
	Now      resources
	Pending  *pending `json:",omitempty"`
	Accepted int      // How many operations there ever were.

	Upload *v2.StorageSource `json:",omitempty"` // The staged upload that it was last sent.

	FunctionPolicy, ServicePolicy *v1.Policy `json:",omitempty"`
}

// resources is what a name stands for at one moment.
type resources struct {
	Gen1     *v1.CloudFunction           `json:",omitempty"`
	Gen2     *v2.Function                `json:",omitempty"`
	Service  *service                    `json:",omitempty"`
	Live     *workload                   `json:",omitempty"` // The last deploy that succeeded.
	Archives map[int64]string            `json:",omitempty"` // Generation 1's source by version.
	Versions map[int64]*v1.CloudFunction `json:",omitempty"` // Generation 1's fields by version.
	Archive  string                      `json:",omitempty"` // The source that the function's fields describe.
}

// workload is what it takes to run one deploy.
type workload struct {
	Archive             string
	Runtime, EntryPoint string
	Env                 map[string]string
	Timeout             time.Duration
	Event               bool
}

// pending is the outcome of the operation under way. It is worked out when the
// operation is accepted, so that no process has to stay and finish it.
type pending struct {
	Ends time.Time
	Then resources
}

func (rec *record) catchUp(now time.Time) {
	if rec.Pending != nil && !now.Before(rec.Pending.Ends) {
		rec.Now, rec.Pending = rec.Pending.Then, nil
	}
}

// Blobs lists the archives that can still be run or downloaded.
func (rec *record) Blobs() []string {
	archives := rec.Now.archives()
	if rec.Pending != nil {
		archives = append(archives, rec.Pending.Then.archives()...)
	}
	return archives
}

func (res resources) archives() []string {
	archives := append(slices.Collect(maps.Values(res.Archives)), res.Archive)
	if res.Live != nil {
		archives = append(archives, res.Live.Archive)
	}
	if res.Service != nil {
		for _, rev := range res.Service.Revisions {
			if rev.Workload != nil {
				archives = append(archives, rev.Workload.Archive)
			}
		}
	}
	return archives
}

var recordTable = state.NewTable[record]("google-functions")

func (f ref) key() string { return f.Region + "/" + f.ID }

// read returns the record as it stands now. An unused name has an empty one. Its fields may be
// replaced, but what they refer to is shared, and must be cloned before it is modified.
func (c *call) read(at ref) (*record, error) {
	stored, err := recordTable.In(at.Project).Peek(c.tx, at.key())
	if stored == nil {
		return &record{Ref: at}, err
	}
	rec := new(*stored)
	rec.catchUp(c.now)
	return rec, nil
}

// readFunction returns the record of the function that a request names. The v2
// API knows both generations, and v1 only its own.
func (c *call) readFunction(r *http.Request) (*record, error) {
	rec, err := c.read(refOf(r))
	if err != nil {
		return nil, err
	}
	showsGen2 := rec.Now.Gen2 != nil && !strings.HasPrefix(r.URL.Path, "/v1/")
	if rec.Now.Gen1 == nil && !showsGen2 {
		err = missing(rec.Ref.function())
	}
	return rec, err
}

func (c *call) save(rec *record) error {
	return recordTable.In(rec.Ref.Project).Put(c.tx, rec.Ref.key(), rec)
}

// refs returns the names ever used in a location, where the region "-" means all.
func (c *call) refs(in ref) ([]ref, error) {
	keys, err := recordTable.In(in.Project).Keys(c.tx, "")
	var refs []ref
	for _, key := range keys {
		if region, id, _ := strings.Cut(key, "/"); in.Region == "-" || in.Region == region {
			refs = append(refs, ref{in.Project, region, id})
		}
	}
	return refs, err
}

func (c *call) readAll(in ref) ([]*record, error) {
	refs, err := c.refs(in)
	if err != nil {
		return nil, err
	}
	records := make([]*record, len(refs))
	for i, at := range refs {
		if records[i], err = c.read(at); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// serviceOwner returns the record that holds the Cloud Run service for at. A
// function named My_Fn owns the service my-fn.
func (c *call) serviceOwner(at ref) (*record, error) {
	own, err := c.read(at)
	if err != nil || own.Now.Service != nil {
		return own, err
	}
	refs, err := c.refs(at)
	for _, other := range refs {
		if other != at && other.serviceID() == at.serviceID() {
			if rec, err := c.read(other); err != nil || rec.Now.Service != nil {
				return rec, err
			}
		}
	}
	return own, err
}
