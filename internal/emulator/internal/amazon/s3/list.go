package s3

import (
	"cmp"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const maxKeys = 1000

type listing struct {
	Name                  string
	Prefix                string
	Delimiter             string `xml:",omitempty"`
	MaxKeys               int
	KeyCount              int
	IsTruncated           bool
	NextContinuationToken string `xml:",omitempty"`
	Contents              []listedObject
	CommonPrefixes        []listedFolder
}

type listedObject struct {
	Key          string
	LastModified time.Time
	ETag         string
	Size         int64
	StorageClass string
}

type listedFolder struct{ Prefix string }

func (c *call) listObjects() error {
	query := c.r.URL.Query()
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("max-keys"), strconv.Itoa(maxKeys)))
	token, tokenErr := hex.DecodeString(query.Get("continuation-token"))
	if limitErr != nil || tokenErr != nil || limit < 0 {
		return wire.Errorf(http.StatusBadRequest, "InvalidArgument", "max-keys or the continuation token is not valid")
	}
	list := listing{Name: c.bucket, Prefix: query.Get("prefix"), Delimiter: query.Get("delimiter"), MaxKeys: min(limit, maxKeys)}
	err := c.inBucket(func(tx *state.Tx) error {
		return list.fill(tx, cmp.Or(string(token), query.Get("start-after")))
	})
	if err == nil {
		wire.WriteXML(c.w, http.StatusOK, "ListBucketResult", list)
	}
	return err
}

// fill adds the keys and folders that sort after last.
func (l *listing) fill(tx *state.Tx, last string) error {
	keys, err := objects.In(l.Name).Keys(tx, l.Prefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		name, isFolder := l.rollUp(key)
		if name <= last {
			continue
		}
		if l.KeyCount == l.MaxKeys {
			l.IsTruncated, l.NextContinuationToken = l.MaxKeys > 0, hex.EncodeToString([]byte(last))
			break
		}
		l.KeyCount++
		last = name
		if isFolder {
			l.CommonPrefixes = append(l.CommonPrefixes, listedFolder{name})
			continue
		}
		o, err := objects.In(l.Name).Get(tx, key)
		if err != nil {
			return err
		}
		l.Contents = append(l.Contents, listedObject{key, o.Modified, o.ETag, o.Size, "STANDARD"})
	}
	return nil
}

// rollUp returns the folder that stands for a key in this listing, or else the key.
func (l *listing) rollUp(key string) (name string, isFolder bool) {
	folder, _, found := strings.Cut(key[len(l.Prefix):], l.Delimiter)
	if l.Delimiter == "" || !found {
		return key, false
	}
	return l.Prefix + folder + l.Delimiter, true
}
