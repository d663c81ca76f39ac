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

var entry = regexp.MustCompile(`([A-Z][a-z_]+)(?: ([-.A-Za-z]+))?(?: ([*+=~^$]+))?(?: +|\n)`)

// members maps each letter of the table to the members of the C struct
// function that get the parameter's position.
var members = map[rune]string{
	'c': "count", 't': "type", 'd': "root_count", 'u': "root_type", 'm': "partitions", 'p': "peer", 'g': "tag", 'P': "source", 'G': "source_tag",
	'U': "send_counts", 'v': "receive_counts", 'l': "own_count",
	'o': "op", 'r': "root", 's': "status", 'O': "offset", 'x': "path", 'T': "string_tag", 'e': "code",
	'q': "new_request", 'y': "new_request made", 'Q': "request", 'R': "request object", 'V': "request",
	'n': "request_count", 'A': "requests", 'f': "flag", 'z': "completed", 'S': "session", 'H': "handler",
	'C': "object", 'W': "object", 'F': "object", 'K': "object", 'k': "object", 'j': "object", 'N': "made", 'w': "made", 'h': "made",
}

var extras = map[rune]string{
	'W': ".kind = WINDOW", 'F': ".kind = FILE_HANDLE", 'K': ".frees = true", 'k': ".kind = WINDOW, .frees = true",
	'j': ".kind = FILE_HANDLE, .frees = true", 'w': ".made_kind = WINDOW", 'h': ".made_kind = FILE_HANDLE",
	'y': ".made_kind = REQUEST, .same_members = true", 'R': ".kind = REQUEST, .frees = true", 'V': ".request_by_value = true",
	'*': ".collective = true", '=': ".same_members = true", '$': ".large = true",
}

// specials gives the functions that each value of enum special stands for.
var specials = map[string]string{
	"INIT": "Init Init_thread Session_init", "FINALIZE": "Finalize Session_finalize", "ABORT": "Abort", "START": "Start Startall",
	"JOIN":   "Intercomm_create Comm_create_from_group Intercomm_create_from_groups Comm_accept Comm_connect Comm_join",
	"PARENT": "Comm_get_parent", "NAME": "Comm_set_name Win_set_name", "CANCEL": "Cancel",
	"NEW_HANDLER": "Comm_create_errhandler Win_create_errhandler File_create_errhandler Session_create_errhandler Errhandler_create",
	"SET_HANDLER": "Comm_set_errhandler Win_set_errhandler Errhandler_set",
	"GET_HANDLER": "Comm_get_errhandler Win_get_errhandler Errhandler_get",
}

// frequent lists the calls of inner loops. Each gets a wrapper of its own,
// which is faster but larger than the shared one.
var frequent = strings.Fields(`Send Isend Recv Irecv Sendrecv Iprobe Start Startall Wait Waitall Waitany Test Testall Testany
	Barrier Bcast Reduce Allreduce Iallreduce Allgather Alltoall Put Get`)

// traits gives the functions for which a member of struct function is true.
var traits = []struct {
	member string
	names  *regexp.Regexp
}{
	{"sends", regexp.MustCompile(`(?i)send`)},
	{"receives", regexp.MustCompile(`(?i)^(i|p|i?send)?recv|mprobe`)},
	{"persistent", regexp.MustCompile(`_init$`)},
}

// makesType matches the local functions whose last parameter gets a type that must be freed.
var makesType = regexp.MustCompile(`^Type_(contiguous|vector|indexed|dup|create_(darray|h?indexed|hvector|resized|struct|subarray))`)

func description(name, letters, marks string) string {
	var parts []string
	for i, letter := range letters + marks {
		for member := range strings.FieldsSeq(members[letter]) {
			parts = append(parts, fmt.Sprintf(".%s = %d", member, i+1))
		}
		if extra := extras[letter]; extra != "" {
			parts = append(parts, extra)
		}
	}
	for _, trait := range traits {
		if trait.names.MatchString(name) && name != "Session_init" {
			parts = append(parts, "."+trait.member+" = true")
		}
	}
	for special, names := range specials {
		if slices.Contains(strings.Fields(names), name) {
			parts = append(parts, ".special = "+special)
		}
	}
	return strings.Join(append(parts, fmt.Sprintf(".fortran_error = %d", fortranError(letters))), ", ")
}

// Fortran adds the error code, and then the length of each string.
func fortranError(letters string) int { return len(letters) - strings.Count(letters, "-") + 1 }

func fortranWords(letters string) int {
	return fortranError(letters) + strings.Count(letters, "x") + strings.Count(letters, "X") + strings.Count(letters, "T")
}

func lines(name, letters, marks string) string {
	way := "SHARED"
	if slices.Contains(frequent, name) {
		way = "OWN"
	} else if strings.Contains(letters, "H") {
		way = "HANDLER"
	}
	head := fmt.Sprintf("%s, %s, %d, %d", name, strings.ToLower(name), len(letters), fortranWords(letters))
	text := fmt.Sprintf("WRAP(%s, %s, %s)\n", head, way, description(name, letters, marks))
	if strings.Contains(marks, "^") {
		text += fmt.Sprintf("WRAP_LARGE(%s, %s)\n", head, description(name, letters, marks+"$"))
	}
	return text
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
		out.WriteString(lines(name, letters, marks))
		if strings.Contains(marks, "+") {
			out.WriteString(lines("I"+strings.ToLower(name), letters+"q", marks))
		}
		if strings.Contains(marks, "~") {
			out.WriteString(lines(name+"_init", letters+".y", marks))
		}
	}
	for item := range strings.FieldsSeq(local) {
		way := "PASS"
		if makesType.MatchString(item) {
			way = "MAKE_TYPE"
		} else if strings.HasPrefix(item, "Type_free/") {
			way = "FREE_TYPE"
		}
		fmt.Fprintf(&out, "WRAP_LOCAL(%s, %s)\n", strings.Replace(item, "/", ", ", 1), way)
	}
	if err := os.WriteFile(os.Args[1], []byte(out.String()), 0o666); err != nil {
		log.Fatal(err)
	}
}
