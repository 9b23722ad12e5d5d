package req

import (
	"errors"
	"fmt"
	"math"
	"testing"
)

func Example() {
	resize := Set{Device: Block{Size: 1000, Align: 256}}
	blur := Set{Device: Block{Size: 1025, Align: 8}, Host: Block{Size: 10, Align: 4}}
	either, err := Merge(resize, blur)
	fmt.Println(either.Device, either.Host, err)
	// Output: {1280 256} {12 4} <nil>
}

func TestMergeMatchesCVCUDA(t *testing.T) {
	for _, c := range [][3]Block{
		{{100, 16}, {60, 256}, {256, 256}},
		{{1000, 256}, {1025, 8}, {1280, 256}},
		{{0, 0}, {0, 0}, {0, 0}},
		{{0, 0}, {10, 4}, {12, 4}},
		{{0, 4096}, {10, 4}, {4096, 4096}},
		{{2936000, 256}, {11965056, 256}, {11965184, 256}},
	} {
		if got, err := c[0].Merge(c[1]); err != nil || got != c[2] {
			t.Errorf("%v merged with %v = %v, %v; want %v", c[0], c[1], got, err, c[2])
		}
	}
}

func TestAppendMatchesCVCUDA(t *testing.T) {
	whole := Block{0, 1}
	for _, step := range []struct {
		part, want Block
		offset     int64
	}{
		{Block{3, 1}, Block{3, 1}, 0},
		{Block{12, 4}, Block{16, 4}, 4},
		{Block{4, 4}, Block{20, 4}, 16},
		{Block{4, 16}, Block{48, 16}, 32},
		{Block{}, Block{48, 16}, 48},
	} {
		got, offset, err := whole.Append(step.part)
		if err != nil || got != step.want || offset != step.offset {
			t.Fatalf("%v + %v = %v at %d, %v; want %v at %d", whole, step.part, got, offset, err, step.want, step.offset)
		}
		whole = got
	}
}

func TestRefusals(t *testing.T) {
	for _, bad := range []Block{{-1, 1}, {1, 0}, {1, 3}, {0, -4}} {
		if _, err := bad.Merge(Block{}); err == nil {
			t.Errorf("Merge accepted %v", bad)
		}
		if _, _, err := (Block{}).Append(bad); err == nil {
			t.Errorf("Append accepted %v", bad)
		}
	}
	if _, err := AlignUp(math.MaxInt64, 2); !errors.Is(err, ErrOverflow) {
		t.Errorf("AlignUp: %v", err)
	}
	if _, _, err := (Block{1 << 62, 1}).Append(Block{1 << 62, 1}); !errors.Is(err, ErrOverflow) {
		t.Errorf("Append: %v", err)
	}
}

func TestFormatSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 B", 1023: "1023 B", 1024: "1 KiB", 1025: "1.0 KiB", -1536: "-1.5 KiB", 158_886_400: "151.5 MiB", math.MinInt64: "-8 EiB"} {
		if got := FormatSize(bytes); got != want {
			t.Errorf("FormatSize(%d) = %q, want %q", bytes, got, want)
		}
	}
}
