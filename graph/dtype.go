package graph

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/wsplan/wsplan/graph/diag"
)

// DType is an element type: a name such as "f32", "Float32" or "half", or a
// record's size in bytes such as "24".
type DType string

// element is a DType resolved.
type element struct {
	name  string
	bits  int64
	align int64
}

var elements = func() map[string]element {
	known := map[string]element{}
	for _, row := range []struct {
		bits      int64
		spellings string // the canonical one first
	}{
		{1, "u1 uint1 bit"}, {2, "u2 uint2"}, {2, "i2 int2"},
		{4, "u4 uint4"}, {4, "i4 int4 s4"}, {4, "fp4 f4 float4_e2m1"},
		{8, "bool boolean"}, {8, "u8 uint8 uint8_t byte uchar"}, {8, "i8 int8 int8_t s8 char"},
		{8, "fp8 f8 float8 e4m3 e5m2 fp8_e4m3 fp8_e5m2 float8_e4m3 float8_e4m3fn float8_e5m2"},
		{16, "u16 uint16 uint16_t ushort"}, {16, "i16 int16 int16_t s16 short"},
		{16, "f16 fp16 float16 half"}, {16, "bf16 bfloat16"},
		{32, "u32 uint32 uint32_t uint"}, {32, "i32 int32 int32_t s32 int"},
		{32, "f32 fp32 float32 float single"}, {32, "tf32"},
		{64, "u64 uint64 uint64_t"}, {64, "i64 int64 int64_t s64 long"},
		{64, "f64 fp64 float64 double"}, {64, "c64 complex64"}, {128, "c128 complex128"},
	} {
		spellings := strings.Fields(row.spellings)
		for _, spelling := range spellings {
			known[spelling] = element{spellings[0], row.bits, max(row.bits/8, 1)}
		}
	}
	return known
}()

// Canonical returns the spelling that plans use, or an error that offers the nearest name.
func (d DType) Canonical() (DType, error) {
	e, err := d.resolve()
	return DType(e.name), err
}

func (d DType) resolve() (element, error) {
	if e, ok := elements[strings.ToLower(string(d))]; ok {
		return e, nil
	}
	size, err := strconv.ParseInt(string(d), 10, 64)
	if err != nil {
		return element{}, fmt.Errorf("unknown dtype %q%s", string(d), diag.Hint(string(d), maps.Keys(elements)))
	}
	if size < 1 || size >= 1<<60 {
		return element{}, fmt.Errorf("a record of %d bytes is out of range", size)
	}
	return element{strconv.FormatInt(size, 10), size * 8, 1}, nil
}

// Align returns the alignment that the elements need: a named type's size, and otherwise 1.
func (d DType) Align() int64 { return max(elements[strings.ToLower(string(d))].align, 1) }
