package job

import (
	"cmp"
	"slices"
)

// Recent is a small map that forgets the entries which have long been unused. Its zero value is ready.
type Recent[K comparable, V any] struct {
	Entries []Entry[K, V]
	// ForgottenUntil is the last use of any entry that was dropped, or 0.
	ForgottenUntil int64
}

// Entry is a key, its value and the time of its last use.
type Entry[K comparable, V any] struct {
	Key   K
	Used  int64
	Value V
}

func (r *Recent[K, V]) position(key K) int {
	return slices.IndexFunc(r.Entries, func(e Entry[K, V]) bool { return e.Key == key })
}

// Find returns the zero V for a key that is not there.
func (r *Recent[K, V]) Find(key K) (value V) {
	if at := r.position(key); at >= 0 {
		return r.Entries[at].Value
	}
	return value
}

// use finds or adds an entry. If there are most already, the older half goes.
func (r *Recent[K, V]) use(key K, time int64, most int) *V {
	at := r.position(key)
	if at < 0 && len(r.Entries) >= most {
		slices.SortStableFunc(r.Entries, func(a, b Entry[K, V]) int { return cmp.Compare(a.Used, b.Used) })
		r.ForgottenUntil = max(r.ForgottenUntil, r.Entries[most/2-1].Used)
		r.Entries = slices.Delete(r.Entries, 0, most/2)
	}
	if at < 0 {
		at, r.Entries = len(r.Entries), append(r.Entries, Entry[K, V]{Key: key})
	}
	r.Entries[at].Used = max(r.Entries[at].Used, time)
	return &r.Entries[at].Value
}
