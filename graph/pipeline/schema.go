package pipeline

import _ "embed"

//go:embed schema.json
var schema string

// Schema returns a JSON Schema of the pipeline file, for completion in editors.
// It knows each key in its usual letter case; the loader has the last word.
func Schema() string { return schema }
