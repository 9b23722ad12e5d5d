package packcsv_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/wsplan/wsplan/planner/pack"
	"github.com/wsplan/wsplan/planner/pack/packcsv"
)

const (
	head  = "id,lower,upper,size\n"
	clean = head + "a,0,2,400\nbé,1,3,1200\n"
	full  = "size,gaps,hint,id,offset,upper,alignment,lower\n" +
		"32,2-3 4-6@8:16,-1,a,,9,16,0\n" +
		"8,,64,b,40,5,1,-2\n"
)

func mustRead(t testing.TB, text string) *packcsv.Table {
	t.Helper()
	table, err := packcsv.Read("f.csv", strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v\n%q", err, text)
	}
	return table
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // a buffer does not fail
	_ = w.Close()
	return out.String()
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var savedForms = map[string]string{
	"clean":             clean,
	"no last newline":   strings.TrimSpace(clean),
	"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":                strings.ReplaceAll(clean, "\n", "\r"),
	"byte-order mark":   "\ufeff" + clean,
	"UTF-16 with tabs":  utf16(strings.ReplaceAll(clean, ",", "\t"), unicode.LittleEndian),
	"big-endian UTF-16": utf16(clean, unicode.BigEndian),
	"semicolons":        "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
	"bars":              strings.ReplaceAll(clean, ",", "|"),
	"spaces":            strings.ReplaceAll(clean, ",", " , "),
	"quotes":            `"id","lower","upper","size"` + "\n" + `"a","0","2","400"` + "\n" + `"bé", "1", "3", "1200"`,
	"title":             "Buffers of the 5\" model,,,\n,,,\n" + clean,
	"empty rows":        "\n" + head + "\n,,,\na,0,2,400\n  \nbé,1,3,1200\n,,,\n\n",
	"empty columns":     ",id,lower,upper,size,,\n,a,0,2,400,,\n,bé,1,3,1200,,\n",
	"decimals":          "id;lower;upper;size\na;0.0;2,00;400\nbé;1;3;1200.00\n",
	"other names":       "Buffer ID,START,End,Size\na,0,1,400\nbé,1,2,1200\n",
	"other order":       "size,upper,begin,buffer\n400,2,0,a\n1200,3,1,bé\n",
	"gzip":              zipped("\ufeff" + clean),
}

func TestSavedFormsReadLikeTheCleanFile(t *testing.T) {
	want := []pack.Buffer{{Lower: 0, Upper: 2, Size: 400}, {Lower: 1, Upper: 3, Size: 1200}}
	for name, text := range savedForms {
		table := mustRead(t, text)
		if !reflect.DeepEqual(table.Problem.Buffers, want) || !slices.Equal(table.IDs, []string{"a", "bé"}) || table.Ignored != nil {
			t.Errorf("%s: got %+v", name, table)
		}
	}
}

func TestEveryColumnIsRead(t *testing.T) {
	table := mustRead(t, full)
	want := []pack.Buffer{
		{Lower: 0, Upper: 9, Size: 32, Align: 16, Gaps: []pack.Gap{{Lower: 2, Upper: 3}, {Lower: 4, Upper: 6, From: 8, To: 16}}},
		{Lower: -2, Upper: 5, Size: 8, Align: 1, Pinned: true, Offset: 40},
	}
	if !reflect.DeepEqual(table.Problem.Buffers, want) || !slices.Equal(table.Ignored, []string{"hint"}) {
		t.Errorf("got %+v", table)
	}
}

func TestEndIsInclusiveForGapsToo(t *testing.T) {
	got := mustRead(t, "id,start,end,size,gaps\na,0,4,8,2-2\nb,3,3,8,\n").Problem.Buffers
	want := []pack.Buffer{{Upper: 5, Size: 8, Gaps: []pack.Gap{{Lower: 2, Upper: 3}}}, {Lower: 3, Upper: 4, Size: 8}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

var faults = []struct{ text, want string }{
	{"", "f.csv: no header"},
	{"a,0,2,400\n", "f.csv:1: no header"},
	{"title\nid,lower,size\na,0,4\n", `f.csv:2: missing column "upper"`},
	{"id,lower,upper,end,size\n", `f.csv:1: two columns give "upper"`},
	{clean + "\na,4,5,6\n", `f.csv:5: duplicate id "a", first used on line 2`},
	{clean + "Total,1,5,1600\n", "f.csv:4: this row holds the totals"},
	{clean + "c,5,5,1\n", `f.csv:4: buffer "c": upper 5 is not above lower 5`},
	{"id,start,end,size\na,5,4,1\n", "f.csv:2: end 4 is before the start"},
	{"id,start,end,size\na,5,9223372036854775807,1\n", "f.csv:2: end 9223372036854775807 overflows"},
	{"title\r\n" + head + "a,0,1,-4\r\n", `f.csv:3: buffer "a": size -4 is negative`},
	{head + "a,0,1,9223372036854775808\n", `f.csv:2: size "9223372036854775808" overflows`},
	{head + "a,0,1,3000000000000000000\nb,1,2,3000000000000000000\n", `f.csv:3: buffer "b": the total size overflows`},
	{head + "a,0,1,1.2E+10\n", `f.csv:2: size "1.2E+10" is in scientific notation`},
	{head + "a,0,1,1.000\n", `f.csv:2: size "1.000" is not a whole number`},
	{head + "a,0,1,\"1,024\"\n", `f.csv:2: size "1,024" is not a whole number`},
	{head + "a,0,1,1,024\n", "f.csv:2: 5 cells, but the header has 4"},
	{head + "a,0,1\n", "f.csv:2: size is empty"},
	{head + ",0,1,4\n", "f.csv:2: id is empty"},
	{head + "\"two\nlines\",0,1,4\nb,x,1,4\n", `f.csv:4: lower "x" is not a whole number`},
	{clean + "\"c,0,1,4\nd,0,1,4\n", "f.csv:4: extraneous or missing \""},
	{full + "8,,,c,,5,-4,0\n", `f.csv:4: buffer "c": alignment -4 is negative`},
	{full + "8,,,c,-8,5,,0\n", `f.csv:4: buffer "c": offset -8 is negative`},
	{full + "8,,,c,6,5,4,0\n", `f.csv:4: buffer "c": offset 6 is not a multiple of alignment 4`},
	{full + "8,,,c,44,5,,0\n", `f.csv:4: buffer "c" and buffer "b" of line 3: both are pinned over bytes [44, 48)`},
	{full + "8,2,,c,,5,,0\n", `f.csv:4: gap "2" is neither`},
	{full + "8,2-6,,c,,5,,0\n", `f.csv:4: buffer "c": gap [2, 6) is not within the lifetime`},
	{full + "8,1-3 2-4,,c,,5,,0\n", `f.csv:4: buffer "c": gap [2, 4) overlaps another`},
	{full + "8,1-3@4:9,,c,,5,,0\n", `f.csv:4: buffer "c": bytes [4, 9) of a gap are not within`},
	{"PK\x03\x04\x00", "f.csv: this is not CSV text"},
	{zipped(clean)[:30], "f.csv: the gzip data is damaged"},
	{"id,lower,upper,size" + strings.Repeat(",x", 61), "f.csv:1: more than the limit of 64 columns"},
}

func TestFaultsNameTheirLines(t *testing.T) {
	long := struct{ text, want string }{clean + strings.Repeat("x", 1<<20+1), "f.csv:4: the line is longer than the limit"}
	for _, c := range append(faults, long) {
		_, err := packcsv.Read("f.csv", strings.NewReader(c.text))
		if fault, ok := errors.AsType[*packcsv.Error](err); !ok || !strings.HasPrefix(fault.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestABufferMayBeCalledTotal(t *testing.T) {
	if ids := mustRead(t, clean+"total,2,4,8\n").IDs; len(ids) != 3 {
		t.Errorf("got %q", ids)
	}
}

func TestAFailedReadIsNoShortFile(t *testing.T) {
	broken := errors.New("broken")
	if _, err := packcsv.Read("f.csv", io.MultiReader(strings.NewReader(clean), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestWriteGivesTheInputWithOffsets(t *testing.T) {
	for text, want := range map[string]string{
		full: "size,gaps,hint,id,offset,upper,alignment,lower\n32,2-3 4-6@8:16,-1,a,0,9,16,0\n8,,64,b,40,5,1,-2\n",
		"Title\r\nID;Start;End;Size;Note\r\na,1;0;1;4\r\nb;0;1;4;\"x \"\"y\"\"\"\r\n": "ID,Start,End,Size,Note,offset\n\"a,1\",0,1,4,,0\nb,0,1,4,\"x \"\"y\"\"\",40\n",
	} {
		var out strings.Builder
		if err := mustRead(t, text).Write(&out, []int64{0, 40}); err != nil || out.String() != want {
			t.Errorf("got %q, %v; want %q", out.String(), err, want)
		}
	}
	if err := mustRead(t, clean).Write(io.Discard, []int64{0}); err == nil {
		t.Error("one offset was accepted for two buffers")
	}
}
