package s3

import (
	"bufio"
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// nvme is the polynomial of CRC-64/NVME, reversed.
const nvme = 0x9a6c9329ac4bc9b5

var checksums = map[string]func() hash.Hash{
	"X-Amz-Checksum-Crc32":     func() hash.Hash { return crc32.NewIEEE() },
	"X-Amz-Checksum-Crc32c":    func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	"X-Amz-Checksum-Crc64nvme": func() hash.Hash { return crc64.New(crc64.MakeTable(nvme)) },
	"X-Amz-Checksum-Sha1":      sha1.New,
	"X-Amz-Checksum-Sha256":    sha256.New,
}

// body reads the content of an upload, and checks it against what the client said of it.
type body struct {
	content io.Reader
	header  http.Header
	framed  *bufio.Reader // for an aws-chunked body, where the trailer follows the content
	md5     hash.Hash
	sums    map[string]hash.Hash
}

func newBody(r *http.Request) *body {
	b := &body{content: r.Body, header: r.Header, md5: md5.New(), sums: map[string]hash.Hash{}}
	if strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
		// aws-chunked is HTTP's chunked coding, with signatures as chunk extensions.
		b.framed = bufio.NewReader(r.Body)
		b.content = httputil.NewChunkedReader(b.framed)
	}
	b.content = io.TeeReader(b.content, b.md5)
	for name, newHash := range checksums {
		if r.Header.Get(name) != "" || strings.EqualFold(r.Header.Get("X-Amz-Trailer"), name) {
			b.sums[name] = newHash()
			b.content = io.TeeReader(b.content, b.sums[name])
		}
	}
	return b
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = wire.Errorf(http.StatusBadRequest, "IncompleteBody", "The request body could not be read: %v", err)
	}
	return n, err
}

func (b *body) etag() string { return fmt.Sprintf(`"%x"`, b.md5.Sum(nil)) }

// verify returns the checksum headers, once the content has been read and if they all hold.
func (b *body) verify(got *state.Upload) (http.Header, error) {
	var trailer textproto.MIMEHeader
	if b.framed != nil {
		trailer, _ = textproto.NewReader(b.framed).ReadMIMEHeader() // a bad one fails its checksum below
		if b.header.Get("X-Amz-Decoded-Content-Length") != strconv.FormatInt(got.Size, 10) {
			return nil, wire.Errorf(http.StatusBadRequest, "IncompleteBody", "The body is not of the declared length.")
		}
	}
	if signed := b.header.Get("X-Amz-Content-Sha256"); len(signed) == len(got.Hash) && signed != got.Hash {
		return nil, wire.Errorf(http.StatusBadRequest, "XAmzContentSHA256Mismatch", "The body is not the one that was signed.")
	}
	if declared := b.header.Get("Content-MD5"); declared != "" && declared != encode(b.md5) {
		return nil, badDigest("Content-MD5")
	}
	verified := http.Header{}
	for name, sum := range b.sums {
		if cmp.Or(b.header.Get(name), trailer.Get(name)) != encode(sum) {
			return nil, badDigest(name)
		}
		verified.Set(name, encode(sum))
	}
	return verified, nil
}

func encode(sum hash.Hash) string { return base64.StdEncoding.EncodeToString(sum.Sum(nil)) }

func badDigest(header string) error {
	return wire.Errorf(http.StatusBadRequest, "BadDigest", "The %s you specified did not match what was received.", header)
}
