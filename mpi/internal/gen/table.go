package main

// table lists the MPI functions that the layer wraps. After each name comes a
// letter for each parameter of the C function, and then any marks.
//
//	.  of no interest        -  the same, and Fortran does not have it
//	c  count    t  type      d, u  the count and type that hold on the root
//	m  number of partitions, each of count elements
//	p  peer     g  tag       P, G  those of a Sendrecv's receive
//	o  op       r  root      s  status    O  file offset    e  error code
//	x  path     T  string tag             X  another string
//	C  communicator          W  window    F  file
//	K, k, j  one of these three to free   N, w, h  a new one
//	q  a new request         y  the same, for a persistent collective
//	Q  a request's address   R  the same, to free it        V  a request itself
//	n  number of requests    A  their array
//	f  flag of a poll        z  number that a poll has completed
//	S  a session's address   H  an error handler, its address or its function
//
// The marks are:
//
//   - collective                  =  its new communicator has the members of its parent
//   - also has a form Iname       ~  also has a form Name_init
//     ^  each form also exists with _c after it, for large counts
//     $  its count is always large
//
// tests/testdata/mpi_local_calls.txt lists the functions that are left out.
const table = `
Init --                  Init_thread --..          Finalize *               Abort Ce
Session_init ..S         Session_finalize S

Send .ctpgC +^           Bsend .ctpgC +^           Ssend .ctpgC +^          Rsend .ctpgC +^
Recv .ctpgCs ^           Irecv .ctpgCq ^
Sendrecv .ctpg...PGCs ^  Sendrecv_replace .ctpgPGCs ^
Isendrecv .ctpg...PGCq ^ Isendrecv_replace .ctpgPGCq ^
Probe pgCs               Iprobe pgCfs              Mprobe pgC.s             Improbe pgCf.s
Mrecv .ct.. ^            Imrecv .ct.q ^
Send_init .ctpgCq ^      Bsend_init .ctpgCq ^      Ssend_init .ctpgCq ^     Rsend_init .ctpgCq ^
Recv_init .ctpgCq ^      Start Q                   Startall nA
Psend_init .mctpgC.q $   Precv_init .mctpgC.q $    Parrived V.f
Pready .V                Pready_range ..V          Pready_list ..V
Buffer_detach .. ^       Comm_detach_buffer C.. ^  Session_detach_buffer ... ^
Buffer_flush             Comm_flush_buffer C       Session_flush_buffer .
Buffer_iflush q          Comm_iflush_buffer Cq     Session_iflush_buffer .q

Wait Qs                  Waitall nA.               Waitany nA..             Waitsome nA...
Test Qfs                 Testall nAf.              Testany nA.f.            Testsome nAz..
Request_get_status Vfs                             Request_get_status_all nAf.
Request_get_status_any nA.f.                       Request_get_status_some nAz..
Cancel Q                 Request_free R            Grequest_start ....q

Barrier C *+~            Bcast .ctrC *+~^          Reduce ..ctorC *+~^      Allreduce ..ctoC *+~^
Gather .ct.durC *+~^     Gatherv .......rC *+~^    Scatter .du.ctrC *+~^    Scatterv .......rC *+~^
Allgather ....ctC *+~^   Allgatherv .......C *+~^  Alltoall ....ctC *+~^    Alltoallv ........C *+~^
Alltoallw ........C *+~^ Scan ..ctoC *+~^          Exscan ..ctoC *+~^
Reduce_scatter ....oC *+~^                         Reduce_scatter_block ..ctoC *+~^
Neighbor_allgather ......C *+~^                    Neighbor_allgatherv .......C *+~^
Neighbor_alltoall ......C *+~^                     Neighbor_alltoallv ........C *+~^
Neighbor_alltoallw ........C *+~^

Comm_dup CN *=           Comm_dup_with_info C.N *= Comm_idup CNq *=         Comm_idup_with_info C.Nq *=
Comm_create C.N *        Comm_create_group C.gN    Comm_split C..N *        Comm_split_type C...N *
Comm_free K              Comm_disconnect K         Comm_set_info C.
Intercomm_create C...gN *                          Intercomm_merge C.N *
Comm_create_from_group .T..N                       Intercomm_create_from_groups ....T..N
Cart_create C....N *     Cart_sub C.N *            Graph_create C....N *
Dist_graph_create C.......N *                      Dist_graph_create_adjacent C........N *

Comm_spawn XX..rCN. *    Comm_spawn_multiple .XX..rCN. *                    Comm_get_parent N
Comm_accept X.rCN *      Comm_connect X.rCN *      Comm_join .N
Open_port .X             Close_port X
Publish_name X.X         Lookup_name X.X           Unpublish_name X.X

Win_create ....Cw *=^    Win_allocate ...C.w *=^   Win_allocate_shared ...C.w *=^
Win_create_dynamic .Cw *=                          Win_free k *             Win_fence .W *
Put .ctp...W ^           Get .ctp...W ^            Accumulate .ctp...oW ^   Get_accumulate ....ctp...oW ^
Rput .ctp...Wq ^         Rget .ctp...Wq ^          Raccumulate .ctp...oWq ^ Rget_accumulate ....ctp...oWq ^
Fetch_and_op ...p.oW     Compare_and_swap ....p.W
Win_lock .p.W            Win_unlock pW             Win_lock_all .W          Win_unlock_all W
Win_flush pW             Win_flush_all W           Win_flush_local pW       Win_flush_local_all W
Win_post ..W             Win_start ..W             Win_complete W           Win_wait W
Win_test Wf              Win_sync W                Win_set_info W.

File_open Cx..h *=       File_close j *            File_delete x.           File_sync F *
File_set_size FO *       File_preallocate FO *     File_set_view FO..X. *   File_seek FO.
File_set_info F.         File_set_atomicity F. *   File_seek_shared FO. *
File_get_size F.         File_get_position_shared F.
File_read F.ct. ^        File_read_at FO.ct. ^     File_read_all F.ct. *^   File_read_at_all FO.ct. *^
File_write F.ct. ^       File_write_at FO.ct. ^    File_write_all F.ct. *^  File_write_at_all FO.ct. *^
File_iread F.ctq ^       File_iread_at FO.ctq ^    File_iread_all F.ctq *^  File_iread_at_all FO.ctq *^
File_iwrite F.ctq ^      File_iwrite_at FO.ctq ^   File_iwrite_all F.ctq *^ File_iwrite_at_all FO.ctq *^
File_read_shared F.ct. ^                           File_write_shared F.ct. ^
File_iread_shared F.ctq ^                          File_iwrite_shared F.ctq ^
File_read_ordered F.ct. *^                         File_write_ordered F.ct. *^
File_read_all_begin F.ct *^                        File_read_all_end F.. *
File_write_all_begin F.ct *^                       File_write_all_end F.. *
File_read_at_all_begin FO.ct *^                    File_read_at_all_end F.. *
File_write_at_all_begin FO.ct *^                   File_write_at_all_end F.. *
File_read_ordered_begin F.ct *^                    File_read_ordered_end F.. *
File_write_ordered_begin F.ct *^                   File_write_ordered_end F.. *

Comm_create_errhandler H.                          Comm_set_errhandler CH   Comm_get_errhandler CH
Win_create_errhandler H.                           Win_set_errhandler WH    Win_get_errhandler WH
Errhandler_create H.                               Errhandler_set CH        Errhandler_get CH
File_create_errhandler H.                          Session_create_errhandler H.
`
