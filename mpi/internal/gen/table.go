package main

// table lists the MPI functions that the layer wraps. After each name comes a
// letter for each parameter of the C function, and then any marks.
//
//	.  of no interest        -  the same, and Fortran does not have it
//	c  count    t  type      d, u  the count and type that hold on the root
//	U, v  a count for each rank, to send and to receive, with the displacements after it     l  the one count beside those
//	m  number of partitions, each of count elements
//	p  peer     g  tag       P, G  those of a Sendrecv's receive
//	o  op       r  root      s  status    O  file offset    e  error code
//	x  path     T  string tag or name     X  another string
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
//	=  its new communicator has the members of its parent     *  collective
//	~  also has a form Name_init                              +  also has a form Iname
//	^  each form also exists with _c after it, for large counts
//	$  its count is always large
//
// tests/testdata/mpi_local_calls.txt lists the functions that are not logged.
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
Gather .ct.durC *+~^     Gatherv .l..v..rC *+~^    Scatter .du.ctrC *+~^    Scatterv .U...l.rC *+~^
Allgather ....ctC *+~^   Allgatherv .l..v..C *+~^  Alltoall ....ctC *+~^    Alltoallv .U...v..C *+~^
Alltoallw .U...v..C *+~^ Scan ..ctoC *+~^          Exscan ..ctoC *+~^
Reduce_scatter ....oC *+~^                         Reduce_scatter_block ..ctoC *+~^
Neighbor_allgather ......C *+~^                    Neighbor_allgatherv .......C *+~^
Neighbor_alltoall ......C *+~^                     Neighbor_alltoallv ........C *+~^
Neighbor_alltoallw ........C *+~^

Comm_dup CN *=           Comm_dup_with_info C.N *= Comm_idup CNq *=         Comm_idup_with_info C.Nq *=
Comm_create C.N *        Comm_create_group C.gN    Comm_split C..N *        Comm_split_type C...N *
Comm_free K              Comm_disconnect K         Comm_set_info C.         Comm_set_name CT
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
Win_test Wf              Win_sync W                Win_set_info W.          Win_set_name WT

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

// local lists, with their numbers of parameters, functions that are not logged
// and may fail while MPICH holds its lock. fatal.c says why they need a wrapper.
const local = `
Alloc_mem/3 Buffer_attach/2 Buffer_attach_c/2 Cart_coords/4 Cart_get/5 Cart_map/5 Cart_rank/3 Cart_shift/5 Cartdim_get/2
Comm_attach_buffer/3 Comm_attach_buffer_c/3 Comm_call_errhandler/2 Comm_compare/3 Comm_create_keyval/4 Comm_delete_attr/2
Comm_free_keyval/1 Comm_get_attr/4 Comm_get_info/2 Comm_get_name/3 Comm_group/2 Comm_rank/2 Comm_remote_group/2 Comm_remote_size/2
Comm_set_attr/3 Comm_size/2 Comm_test_inter/2 Dims_create/3 Dist_graph_neighbors/7 Dist_graph_neighbors_count/4
Errhandler_free/1 Free_mem/1 Get_count/3 Get_count_c/3 Get_elements/3 Get_elements_c/3 Get_elements_x/3 Graph_get/5 Graph_map/5
Graph_neighbors/4 Graph_neighbors_count/3 Graphdims_get/3 Group_compare/3 Group_difference/3 Group_excl/4 Group_free/1
Group_from_session_pset/3 Group_incl/4 Group_intersection/3 Group_range_excl/4 Group_range_incl/4 Group_rank/2 Group_size/2
Group_translate_ranks/5 Group_union/3 Info_create/1 Info_create_env/3 Info_delete/2 Info_dup/2 Info_free/1 Info_get/5
Info_get_nkeys/2 Info_get_nthkey/3 Info_get_string/5 Info_get_valuelen/4 Info_set/3 Op_commutative/2 Op_create/3 Op_create_c/3
Op_free/1 Pack/7 Pack_c/7 Pack_external/7 Pack_external_c/7 Pack_external_size/4 Pack_external_size_c/4 Pack_size/4 Pack_size_c/4
Reduce_local/5 Reduce_local_c/5 Test_cancelled/2 Topo_test/2 Type_commit/1 Type_contiguous/3 Type_contiguous_c/3
Type_create_darray/10 Type_create_darray_c/10 Type_create_f90_complex/3 Type_create_f90_integer/2 Type_create_f90_real/3
Type_create_hindexed/5 Type_create_hindexed_block/5 Type_create_hindexed_block_c/5 Type_create_hindexed_c/5 Type_create_hvector/5
Type_create_hvector_c/5 Type_create_indexed_block/5 Type_create_indexed_block_c/5 Type_create_keyval/4 Type_create_resized/4
Type_create_resized_c/4 Type_create_struct/5 Type_create_struct_c/5 Type_create_subarray/7 Type_create_subarray_c/7
Type_delete_attr/2 Type_dup/2 Type_free/1 Type_free_keyval/1 Type_get_attr/4 Type_get_contents/7 Type_get_contents_c/9
Type_get_envelope/5 Type_get_envelope_c/6 Type_get_extent/3 Type_get_extent_c/3 Type_get_extent_x/3 Type_get_name/3
Type_get_true_extent/3 Type_get_true_extent_c/3 Type_get_true_extent_x/3 Type_get_value_index/3 Type_indexed/5 Type_indexed_c/5
Type_match_size/3 Type_set_attr/3 Type_set_name/2 Type_size/2 Type_size_c/2 Type_size_x/2 Type_vector/5 Type_vector_c/5 Unpack/7
Unpack_c/7 Unpack_external/7 Unpack_external_c/7 Win_attach/3 Win_call_errhandler/2 Win_create_keyval/4 Win_delete_attr/2
Win_detach/2 Win_free_keyval/1 Win_get_attr/4 Win_get_group/2 Win_get_info/2 Win_get_name/3 Win_set_attr/3
Win_shared_query/5 Win_shared_query_c/5
`
