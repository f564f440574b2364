package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"go.etcd.io/bbolt"
)

// The layout of bbolt's pages, which is in the machine's byte order.
const (
	headerBytes, elementBytes = 16, 16
	branchPage, leafPage      = 1, 2
	// holdsBucket is a flag of a leaf's element, whose value then starts with the bucket's root, or 0 if it is inline.
	holdsBucket = 1
)

type pageHeader struct {
	ID             uint64
	Kind, Elements uint16
	FurtherPages   uint32
}

// checkPages fails unless a database's pages form ordered trees. bbolt checks that too when it opens a file to write,
// but in a goroutine of its own, where damage is a crash without a name. It panics on offsets that lead outside a page.
func checkPages(path string) (err error) {
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockWait, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return db.View(func(tx *bbolt.Tx) error {
		pageBytes := int64(db.Info().PageSize)
		p := pages{file: file, pageBytes: pageBytes, claimed: make([]bool, tx.Size()/pageBytes)}
		return p.checkTree(uint64(tx.Cursor().Bucket().Root()), nil, nil)
	})
}

type pages struct {
	file      *os.File
	pageBytes int64
	claimed   []bool
}

// claim reads a page and those that continue it. None may be claimed twice.
func (p *pages) claim(id uint64) (header pageHeader, page []byte, err error) {
	free := p.claimed[id:]
	page = make([]byte, headerBytes)
	if _, err := p.file.ReadAt(page, int64(id)*p.pageBytes); err != nil {
		return header, nil, fmt.Errorf("page %d: %w", id, err)
	}
	if _, err := binary.Decode(page, binary.NativeEndian, &header); err != nil {
		return header, nil, err
	}
	own := free[:uint64(header.FurtherPages)+1]
	if header.ID != id || slices.Contains(own, true) || header.Kind != leafPage && (header.Kind != branchPage || header.Elements == 0) {
		return header, nil, fmt.Errorf("page %d is out of place", id)
	}
	for i := range own {
		own[i] = true
	}
	page = make([]byte, int64(len(own))*p.pageBytes)
	_, err = p.file.ReadAt(page, int64(id)*p.pageBytes)
	return header, page, err
}

// checkTree checks a page and all below it. Its keys must be at least low and less than high, unless that is nil.
func (p *pages) checkTree(id uint64, low, high []byte) error {
	header, page, err := p.claim(id)
	order := binary.NativeEndian
	// Going backwards, each key is the bound of the one before.
	for i := int(header.Elements) - 1; err == nil && i >= 0; i-- {
		element := page[headerBytes+i*elementBytes:]
		// A branch's element has the key's offset and size, and a child. A leaf's has flags, and then the key's offset and size.
		place := element
		if header.Kind == leafPage {
			place = element[4:]
		}
		keyAndValue, keyBytes := element[order.Uint32(place):], order.Uint32(place[4:])
		key := keyAndValue[:keyBytes]
		switch {
		case bytes.Compare(key, low) < 0 || high != nil && bytes.Compare(key, high) >= 0:
			err = fmt.Errorf("the keys of page %d are out of order", id)
		case header.Kind == branchPage:
			err = p.checkTree(order.Uint64(element[8:]), key, high)
		case order.Uint32(element)&holdsBucket != 0 && order.Uint64(keyAndValue[keyBytes:]) != 0:
			err = p.checkTree(order.Uint64(keyAndValue[keyBytes:]), nil, nil)
		}
		high = key
	}
	return err
}
