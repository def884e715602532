package store

import (
	"fmt"
	"hash/crc32"
	"os"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// verify checks the whole database: its pages, its format, and then its records.
func verify(tx *bolt.Tx) error {
	file, err := os.ReadFile(tx.DB().Path())
	if err != nil {
		return err
	}
	if !pagesAreSound(tx, file) {
		return errDamaged
	}
	meta, targets := tx.Bucket(metaBucket), tx.Bucket(targetBucket)
	if meta == nil {
		if tx.ID() > 1 { // only a database that was never written to has no buckets
			return errDamaged
		}
		return nil
	}
	switch version, err := strconv.Atoi(string(meta.Get(versionKey))); {
	case version > schemaVersion:
		return fmt.Errorf("%w (format %d, and this one reads up to %d); upgrade fnwatch", errNewer, version, schemaVersion)
	case err != nil || targets == nil:
		return errDamaged
	}

	sum, cursor := storedChecksum(meta), targets.Cursor()
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		sum -= checksum(key, targets.Get(key)) // a search also tries the index
	}
	if sum != 0 {
		return errDamaged
	}
	return nil
}

// checksum is one record's part of the stored checksum, which is the sum of them
// all so that a write can update it without reading the rest.
func checksum(key, value []byte) uint32 {
	if value == nil {
		return 0
	}
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

func storedChecksum(meta *bolt.Bucket) uint32 {
	sum, _ := strconv.ParseUint(string(meta.Get(checksumKey)), 16, 32) // zero if there are no records yet
	return uint32(sum)
}
