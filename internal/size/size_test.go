package size

import "testing"

func TestFormat(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0 B", 1023: "1023 B", 1536: "1.5 KiB", 1<<20 - 1: "1 MiB", 250 << 20: "250 MiB", 250<<20 + 300<<10: "250.3 MiB", 2 << 30: "2 GiB",
	} {
		if got := Format(bytes); got != want {
			t.Errorf("Format(%d) = %q, want %q", bytes, got, want)
		}
	}
}
