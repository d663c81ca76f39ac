package sys

import (
	"io/fs"
	"math/rand/v2"
	"testing"
)

func TestJointAccessAllowsNobodyWhomAPartDenies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var parts []Access
		var joint Access
		for range 1 + random.IntN(3) {
			parts = append(parts, Access{[]fs.FileMode{0, 0o002, 0o022, 0o006, 0o026, 0o066}[random.IntN(6)], random.Uint32N(3)})
			joint = joint.And(parts[len(parts)-1])
		}
		for _, part := range parts {
			for group := range uint32(3) {
				if part.deniedIn(group)&^joint.deniedIn(group) != 0 || len(parts) == 1 && part.deniedIn(group) != joint.deniedIn(group) {
					t.Fatalf("%v give %v", parts, joint)
				}
			}
		}
	}
}
