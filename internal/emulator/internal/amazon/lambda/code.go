package lambda

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/s3"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// Sizes must stay under these, in bytes.
const (
	maxZipped   = 50 << 20  // in the request itself
	maxUnzipped = 250 << 20 // code and layers together
)

const downloadLifetime = 10 * time.Minute

// codeSource is where a request says that its code is.
type codeSource struct {
	ZipFile         []byte
	S3Bucket, S3Key string
	ImageURI        string
	SourceKMSKeyArn string
}

// code is a stored zip, or the address of a container image.
type code struct {
	Sha256          string // as Lambda reports it
	Hash            string `json:",omitempty"` // of the blob
	Size, Unzipped  int64
	ImageURI        string `json:",omitempty"`
	SourceKMSKeyArn string `json:",omitempty"`
}

func (c code) packageType() string {
	if c.ImageURI != "" {
		return "Image"
	}
	return "Zip"
}

// imageCode makes up a digest for a tag, as there is no registry to ask.
func imageCode(uri string) code {
	_, digest, _ := strings.Cut(uri, "@sha256:")
	sum := sha256.Sum256([]byte(uri))
	return code{ImageURI: uri, Sha256: cmp.Or(digest, hex.EncodeToString(sum[:]))}
}

// resolvedImage names the image by its digest.
func (c code) resolvedImage() string {
	folder, name := path.Split(c.ImageURI)
	if end := strings.IndexAny(name, ":@"); end >= 0 {
		name = name[:end]
	}
	return folder + name + "@sha256:" + c.Sha256
}

// receive takes a copy of the zip, from the request or from S3.
func (c *call) receive(source codeSource) (*state.Upload, error) {
	inline, inS3 := source.ZipFile != nil, source.S3Bucket != "" || source.S3Key != ""
	switch {
	case inline == inS3:
		return nil, invalid("Please provide exactly one source for the code.")
	case len(source.ZipFile) >= maxZipped:
		return nil, tooLarge("Zipped size must be smaller than %d bytes", maxZipped)
	case inline:
		return c.State.Receive(bytes.NewReader(source.ZipFile))
	}
	var object *os.File
	err := c.transact(func() (err error) {
		object, err = s3.Open(c.tx, c.region, source.S3Bucket, source.S3Key)
		return err
	})
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return nil, invalid("Error occurred while GetObject. S3 Error Code: %s. S3 Error Message: %s", e.Code, e.Message)
	} else if err != nil {
		return nil, err
	}
	defer object.Close()
	return c.State.Receive(object)
}

// inspect checks that an upload is a zip that Lambda would take.
func inspect(upload *state.Upload) (code, error) {
	f, err := upload.Open()
	if err != nil {
		return code{}, err
	}
	defer f.Close()
	archive, err := runner.ReadZip(f)
	if err != nil {
		return code{}, invalid("Could not unzip uploaded file. Please check your file, then try to upload again.")
	}
	unzipped := runner.UnpackedSize(archive)
	switch {
	case unzipped == 0:
		return code{}, invalid("Uploaded file must be a non-empty zip")
	case unzipped >= maxUnzipped:
		return code{}, invalid("Unzipped size must be smaller than %d bytes", maxUnzipped)
	}
	sum, err := hex.DecodeString(upload.Hash)
	return code{Sha256: base64.StdEncoding.EncodeToString(sum), Hash: upload.Hash, Size: upload.Size, Unzipped: unzipped}, err
}

func (v *version) checkSize() error {
	total := v.Code.Unzipped
	for _, layer := range v.Layers {
		total += layer.Code.Unzipped
	}
	if total >= maxUnzipped {
		return invalid("Function code combined with layers exceeds the maximum allowed size of %d bytes. The actual size is %d bytes.", maxUnzipped, total)
	}
	return nil
}

func (c *call) downloadURL(zipped code) string {
	return c.State.SignURL(c.r, http.MethodGet, downloadPath+zipped.Hash, nil, c.now.Add(downloadLifetime))
}

func (c *call) downloadCode() error {
	var zip *os.File
	err := c.transact(func() (err error) {
		zip, err = c.tx.OpenBlob(c.r.PathValue("hash"))
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return notFound("The code has been replaced since this URL was issued.")
	} else if err != nil {
		return err
	}
	defer zip.Close()
	http.ServeContent(c.w, c.r, "code.zip", time.Time{}, zip)
	return nil
}
