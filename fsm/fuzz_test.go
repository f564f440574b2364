package fsm

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"testing"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler/fuzztest"
	"capstan/scheduler/packing"
	"capstan/scheduler/schedulertest"
	"capstan/scheduler/state"
)

// played returns the records of a short workload, from the founding on.
func played(f *testing.F, seed uint64) *logpb.Batch {
	w := schedulertest.NewWorkload(f, seed)
	for range 120 {
		w.Step()
	}
	batch := &logpb.Batch{Format: Format, Records: w.Drain().Records}
	// The state does not look into properties, and they would draw most of the mutations.
	for _, record := range batch.Records {
		if configured := record.GetConfigured(); configured != nil {
			configured.Properties = nil
		}
	}
	return batch
}

func encoded(image *Image) []byte {
	var snapshot bytes.Buffer
	return must(&snapshot, image.write(&snapshot, 0)).Bytes()
}

// checkSurvives requires an image to come through a clone and a snapshot unchanged.
func checkSurvives(t *testing.T, image *Image) {
	restored, _, err := readImage(bytes.NewReader(encoded(image)), Format)
	if err != nil {
		t.Fatalf("its own snapshot is refused: %v", err)
	}
	if want := must(image.Digest()); must(restored.Digest()) != want || must(image.Clone().Digest()) != want {
		t.Fatal("a snapshot or a clone has another digest")
	}
}

func FuzzEntry(f *testing.F) {
	for seed := range uint64(6) {
		f.Add(must(proto.Marshal(played(f, seed))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var batch *logpb.Batch
		var err error
		fuzztest.Bounded(t, len(data), func() { batch, err = decode(&raft.Log{Data: data}, Format) })
		if _, described := Describe(&raft.Log{Data: data}); (described == nil) != (err == nil) || err != nil && !errors.Is(err, ErrUnreadable) {
			t.Fatalf("decoding gave %v, and describing %v", err, described)
		}
		if err == nil {
			checkRecords(t, batch.GetRecords())
		}
	})
}

// checkRecords relies on a refused record changing nothing: an image that is spared those must end up the same.
func checkRecords(t *testing.T, records []*logpb.Record) {
	image, spared := NewImage(), NewImage()
	for _, record := range records {
		if err := image.State.Apply(record); err == nil {
			if err := spared.State.Apply(record); err != nil {
				t.Fatalf("%v is taken only after a refused record: %v", record, err)
			}
		} else if !errors.Is(err, state.ErrInvariant) {
			t.Fatalf("%v gave %v", record, err)
		}
	}
	if must(image.Digest()) != must(spared.Digest()) {
		t.Fatal("a refused record changed the state")
	}
	checkSurvives(t, image)
}

// workloads adds a seed for each of some workloads, and returns what gives a copy of one's records.
func workloads(f *testing.F) func(uint8) []*logpb.Record {
	var batches []*logpb.Batch
	for seed := range uint8(16) {
		batches = append(batches, played(f, uint64(seed)))
		f.Add(seed, []byte{})
	}
	return func(seed uint8) (records []*logpb.Record) {
		for record := range packing.Unpacked(batches[int(seed)%len(batches)].Records) {
			records = append(records, proto.CloneOf(record))
		}
		return records
	}
}

func FuzzRecords(f *testing.F) {
	recordsOf := workloads(f)
	f.Fuzz(func(t *testing.T, seed uint8, edits []byte) { checkRecords(t, fuzztest.Edited(recordsOf(seed), edits)) })
}

// FuzzItems restores a snapshot that decodes but says something else, and then goes on with the log.
func FuzzItems(f *testing.F) {
	recordsOf := workloads(f)
	f.Fuzz(func(t *testing.T, seed uint8, edits []byte) {
		records, before := recordsOf(seed), state.New()
		split := len(records) * 3 / 4
		for _, record := range records[:split] {
			if err := before.Apply(record); err != nil {
				t.Fatal(err)
			}
		}
		var snapshot bytes.Buffer
		must(protodelim.MarshalTo(&snapshot, &logpb.Header{Format: Format}))
		for _, item := range append(fuzztest.Edited(slices.Collect(before.Items()), edits), &logpb.Item{Kind: &logpb.Item_End{End: true}}) {
			must(protodelim.MarshalTo(&snapshot, item))
		}
		checkSnapshot(t, snapshot.Bytes(), records[split:])
	})
}

func FuzzSnapshot(f *testing.F) {
	for seed := range uint64(6) {
		image := NewImage()
		if err := image.carryOut(played(f, seed)); err != nil {
			f.Fatal(err)
		}
		image.Receipts.Add(&logpb.Receipt{User: "ana", Id: []byte{1}, Expires: 1 << 50})
		f.Add(encoded(image))
	}
	// A length of almost 1 GiB, with nothing behind it.
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0x03})
	f.Fuzz(func(t *testing.T, snapshot []byte) { checkSnapshot(t, snapshot, nil) })
}

// FuzzBackup gives each input a true checksum, and then requires that any damage to it is noticed.
func FuzzBackup(f *testing.F) {
	var seed bytes.Buffer
	if err := (&Backup{Image: NewImage(), Index: 7, Origin: &logpb.Backup{}}).Write(&seed); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes()[:seed.Len()-sha256.Size], uint(20))
	f.Fuzz(func(t *testing.T, body []byte, damaged uint) {
		sum := sha256.Sum256(body)
		file := slices.Concat(body, sum[:])
		fuzztest.Bounded(t, len(file), func() {
			if backup, _, err := ReadBackup(bytes.NewReader(file), int64(len(file))); err == nil {
				checkSurvives(t, backup.Image)
			}
		})
		file[damaged%uint(len(file))]++
		if _, _, err := ReadBackup(bytes.NewReader(file), int64(len(file))); err == nil {
			t.Fatal("a damaged backup was read")
		}
	})
}

func checkSnapshot(t *testing.T, snapshot []byte, later []*logpb.Record) {
	var image *Image
	var err error
	if fuzztest.Bounded(t, len(snapshot), func() { image, _, err = readImage(bytes.NewReader(snapshot), Format) }); err != nil {
		if !errors.Is(err, ErrUnreadable) {
			t.Fatalf("the error is %v", err)
		}
		return
	}
	checkSurvives(t, image)
	for _, record := range later {
		_ = image.State.Apply(record) // It may be refused, but must not panic.
	}
	checkSurvives(t, image)
}
