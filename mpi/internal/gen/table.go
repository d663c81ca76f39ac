package main

// table lists the MPI functions that the layer wraps. After each name comes a
// letter for each parameter of the C function, and then any marks.
//
//	.  of no interest        -  the same, and Fortran does not have it
//	c  count    t  type      d, u  the count and type that hold on the root
//	p  peer     g  tag       P, G  those of a Sendrecv's receive
//	o  op       r  root      s  status    O  file offset    x  path    e  error code
//	C  communicator          W  window    F  file
//	K, k, j  one of these three to free   N, w, h  a new one
//	q  a new request         Q  a request    n  number of requests    A  their array
//	f  flag of a poll        z  number that a poll has completed    X  another string
//
// The mark * is for a collective, + for a function that also has a
// non-blocking form with I before its name, and = for a new communicator with
// the members of its parent.
const table = `
Init --                  Init_thread --..          Finalize *               Abort Ce

Send .ctpgC +            Bsend .ctpgC +            Ssend .ctpgC +           Rsend .ctpgC +
Recv .ctpgCs             Irecv .ctpgCq
Sendrecv .ctpg...PGCs    Sendrecv_replace .ctpgPGCs
Probe pgCs               Iprobe pgCfs              Mprobe pgC.s             Improbe pgCf.s
Mrecv .ct..              Imrecv .ct.q
Send_init .ctpgCq        Bsend_init .ctpgCq        Ssend_init .ctpgCq       Rsend_init .ctpgCq
Recv_init .ctpgCq        Start Q                   Startall nA

Wait Qs                  Waitall nA.               Waitany nA..             Waitsome nA...
Test Qfs                 Testall nAf.              Testany nA.f.            Testsome nAz..
Cancel Q                 Request_free Q

Barrier C *+             Bcast .ctrC *+            Reduce ..ctorC *+        Allreduce ..ctoC *+
Gather .ct.durC *+       Gatherv .......rC *+      Scatter .du.ctrC *+      Scatterv .......rC *+
Allgather ....ctC *+     Allgatherv .......C *+    Alltoall ....ctC *+      Alltoallv ........C *+
Alltoallw ........C *+   Scan ..ctoC *+            Exscan ..ctoC *+
Reduce_scatter ....oC *+                           Reduce_scatter_block ..ctoC *+
Neighbor_allgather ......C *+                      Neighbor_allgatherv .......C *+
Neighbor_alltoall ......C *+                       Neighbor_alltoallv ........C *+
Neighbor_alltoallw ........C *+

Comm_dup CN *=           Comm_dup_with_info C.N *= Comm_idup CNq *=         Comm_create C.N *
Comm_create_group C.gN   Comm_split C..N *         Comm_split_type C...N *  Comm_free K
Comm_disconnect K        Intercomm_create C...gN * Intercomm_merge C.N *
Cart_create C....N *     Cart_sub C.N *            Graph_create C....N *
Dist_graph_create C.......N *                      Dist_graph_create_adjacent C........N *

Win_create ....Cw *=     Win_allocate ...C.w *=    Win_allocate_shared ...C.w *=
Win_create_dynamic .Cw *=                          Win_free k *             Win_fence .W *
Put .ctp...W             Get .ctp...W              Accumulate .ctp...oW     Get_accumulate ....ctp...oW
Rput .ctp...Wq           Rget .ctp...Wq            Raccumulate .ctp...oWq   Rget_accumulate ....ctp...oWq
Fetch_and_op ...p.oW     Compare_and_swap ....p.W
Win_lock .p.W            Win_unlock pW             Win_lock_all .W          Win_unlock_all W
Win_flush pW             Win_flush_all W           Win_flush_local pW       Win_flush_local_all W
Win_post ..W             Win_start ..W             Win_complete W           Win_wait W
Win_test Wf              Win_sync W

File_open Cx..h *=       File_close j *            File_delete x.           File_sync F *
File_set_size FO *       File_preallocate FO *     File_set_view FO..X. *   File_seek FO.
File_read F.ct.          File_read_at FO.ct.       File_read_all F.ct. *    File_read_at_all FO.ct. *
File_write F.ct.         File_write_at FO.ct.      File_write_all F.ct. *   File_write_at_all FO.ct. *
File_iread F.ctq         File_iread_at FO.ctq      File_iread_all F.ctq *   File_iread_at_all FO.ctq *
File_iwrite F.ctq        File_iwrite_at FO.ctq     File_iwrite_all F.ctq *  File_iwrite_at_all FO.ctq *
File_read_shared F.ct.   File_write_shared F.ct.   File_iread_shared F.ctq  File_iwrite_shared F.ctq
File_read_ordered F.ct. *                          File_write_ordered F.ct. *
File_read_all_begin F.ct *                         File_read_all_end F.. *
File_write_all_begin F.ct *                        File_write_all_end F.. *
File_read_at_all_begin FO.ct *                     File_read_at_all_end F.. *
File_write_at_all_begin FO.ct *                    File_write_at_all_end F.. *
`
