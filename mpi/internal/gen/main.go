// Command gen writes the list of wrappers for the PMPI layer.
//
// usage: gen OUTPUT
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
)

var entry = regexp.MustCompile(`([A-Z][a-z_]+)(?: ([-.A-Za-z]+))?(?: ([*+=]+))?(?: +|\n)`)

// members gives the member of struct function that holds each letter's position.
var members = map[rune]string{
	'c': "count", 't': "type", 'd': "root_count", 'u': "root_type", 'p': "peer", 'g': "tag", 'P': "source", 'G': "source_tag",
	'o': "op", 'r': "root", 's': "status", 'O': "offset", 'x': "path", 'e': "code", 'q': "new_request", 'Q': "request",
	'n': "request_count", 'A': "requests", 'f': "flag", 'z': "completed",
	'C': "object", 'W': "object", 'F': "object", 'K': "object", 'k': "object", 'j': "object", 'N': "made", 'w': "made", 'h': "made",
}

var extras = map[rune]string{
	'W': ".kind = WINDOW", 'F': ".kind = FILE_HANDLE", 'K': ".frees = true", 'k': ".kind = WINDOW, .frees = true",
	'j': ".kind = FILE_HANDLE, .frees = true", 'w': ".made_kind = WINDOW", 'h': ".made_kind = FILE_HANDLE",
	'*': ".collective = true", '=': ".same_members = true",
}

var special = map[string]string{"Init": "INIT", "Init_thread": "INIT", "Finalize": "FINALIZE", "Abort": "ABORT", "Intercomm_create": "JOIN"}

// frequent lists the calls of inner loops, whose speed is worth the code of a wrapper made for each.
var frequent = strings.Fields(`Send Isend Recv Irecv Sendrecv Iprobe Start Startall Wait Waitall Waitany Test Testall Testany
	Barrier Bcast Reduce Allreduce Iallreduce Allgather Alltoall Put Get`)

func line(name, letters, marks string) string {
	var parts []string
	for i, letter := range letters + marks {
		if member := members[letter]; member != "" {
			parts = append(parts, fmt.Sprintf(".%s = %d", member, i+1))
		}
		if extra := extras[letter]; extra != "" {
			parts = append(parts, extra)
		}
	}
	if special[name] != "" {
		parts = append(parts, ".special = "+special[name])
	}
	// Fortran adds the error code, and then the length of each string.
	errorAt := len(letters) - strings.Count(letters, "-") + 1
	parts = append(parts, fmt.Sprintf(".fortran_error = %d", errorAt))
	words := errorAt + strings.Count(strings.ToLower(letters), "x")
	way := "SHARED"
	if slices.Contains(frequent, name) {
		way = "OWN"
	}
	return fmt.Sprintf("WRAP(%s, %s, %d, %d, %s, %s)\n", name, strings.ToLower(name), len(letters), words, way, strings.Join(parts, ", "))
}

func main() {
	var out strings.Builder
	out.WriteString("/* Code generated from mpi/internal/gen/table.go. DO NOT EDIT. */\n")
	const mostWords = 14
	for n := 1; n <= mostWords; n++ {
		indexes := make([]string, n)
		for i := range indexes {
			indexes[i] = fmt.Sprintf("each(%d)", i+1)
		}
		fmt.Fprintf(&out, "#define LIST_%d(each) %s\n", n, strings.Join(indexes, ", "))
	}
	out.WriteString("#define LIST_0(each) each(1) /* an unused word does no harm */\n\n")
	for _, match := range entry.FindAllStringSubmatch(table, -1) {
		name, letters, marks := match[1], match[2], match[3]
		out.WriteString(line(name, letters, marks))
		if strings.Contains(marks, "+") {
			out.WriteString(line("I"+strings.ToLower(name), letters+"q", marks))
		}
	}
	if err := os.WriteFile(os.Args[1], []byte(out.String()), 0o666); err != nil {
		log.Fatal(err)
	}
}
