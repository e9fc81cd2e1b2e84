// A thread-level module with one of each instruction that the compiler emits.
// It is for reading the output of emission, and computes nothing of use.
!shared = !llvm.ptr<3>
!fragments = !llvm.struct<(i32, i32, i32, i32)>

module attributes {tile.plan = "parameter \"a\" bfloat16 rank 2 contiguous 1 aligned written\n parameter \"out\" float32 rank 1 written\n %0 = extent 0 0  %1 = extent 0 1  %2 = address 1  %3 = multiprocessors\n kernel \"tour\" blocks %3 threads 256 cluster 1 shared 65536\n map array 0 swizzle 128 axis 1 extent %1 box 64 axis 0 extent %0 box 64\n pass map 0 pass bits64 %2 pass bits32 %0"} {
  llvm.mlir.global external @shared_memory() {addr_space = 3 : i32, alignment = 1024 : i64} : !llvm.array<0 x i8>

  llvm.func @tour(%map: !llvm.ptr {llvm.byval = !llvm.array<128 x i8>, llvm.align = 64, nvvm.grid_constant},
                  %out: !llvm.ptr<1>, %steps: i32)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 256>, nvvm.minctasm = 1 : i32,
                  tile.roles = [{name = "producer", warps = 4 : i64}, {name = "consumer", warps = 4 : i64}]} {
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %all = llvm.mlir.constant(-1 : i32) : i32
    %lanes = llvm.mlir.constant(31 : i32) : i32
    %group = llvm.mlir.constant(128 : i32) : i32
    %bytes = llvm.mlir.constant(8192 : i32) : i32
    %false = llvm.mlir.constant(false) : i1
    %true = llvm.mlir.constant(true) : i1
    %poison = llvm.mlir.poison : f32
    %tile = llvm.mlir.addressof @shared_memory : !shared
    %full = llvm.getelementptr %tile[8192] : (!shared) -> !shared, i8
    %empty = llvm.getelementptr %tile[8200] : (!shared) -> !shared, i8
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %block = nvvm.read.ptx.sreg.ctaid.x : i32
    %blocks = nvvm.read.ptx.sreg.nctaid.x : i32
    nvvm.prefetch tensormap, %map : !llvm.ptr
    nvvm.mbarrier.init %full, %one : !shared, i32
    nvvm.mbarrier.init %empty, %one : !shared, i32
    nvvm.fence.mbarrier.init
    nvvm.barrier
    llvm.call_intrinsic "llvm.tile.begin_item"(%block) : (i32) -> ()
    %first = nvvm.shfl.sync idx %all, %thread, %zero, %lanes : i32 -> i32
    %produces = llvm.icmp "slt" %first, %group : i32
    llvm.cond_br %produces, ^producer, ^consumer

  ^producer:
    nvvm.setmaxregister decrease 40
    %elected = nvvm.elect.sync -> i1
    llvm.cond_br %elected, ^load, ^exit
  ^load:
    ptx.mbarrier.wait %empty, %one
    nvvm.mbarrier.arrive.expect_tx %full, %bytes : !shared, i32
    %destination = llvm.addrspacecast %tile : !shared to !llvm.ptr<7>
    nvvm.cp.async.bulk.tensor.shared.cluster.global %destination, %map, %full, box[%zero, %block] : !llvm.ptr<7>, !llvm.ptr
    llvm.br ^exit

  ^consumer:
    nvvm.setmaxregister increase 232
    ptx.mbarrier.wait %full, %zero
    %address = llvm.ptrtoint %tile : !shared to i32
    %descriptor = llvm.zext %address : i32 to i64
    %row = llvm.getelementptr %tile[%thread] : (!shared, i32) -> !shared, i128
    %loaded = nvvm.ldmatrix %row {num = 4 : i32, layout = #nvvm.mma_layout<col>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : (!shared) -> !fragments
    %l0 = llvm.extractvalue %loaded[0] : !fragments
    %l1 = llvm.extractvalue %loaded[1] : !fragments
    %l2 = llvm.extractvalue %loaded[2] : !fragments
    %l3 = llvm.extractvalue %loaded[3] : !fragments
    %a:4 = ptx.pin %l0, %l1, %l2, %l3 : (i32, i32, i32, i32) -> (i32, i32, i32, i32)
    nvvm.wgmma.fence.aligned
    %s:4 = ptx.wgmma bf16 (%descriptor : i64), %descriptor, %false [%poison, %poison, %poison, %poison] {transposeA} : f32, f32, f32, f32
    %t:4 = ptx.wgmma bf16 (%a#0, %a#1, %a#2, %a#3 : i32, i32, i32, i32), %descriptor, %true [%s#0, %s#1, %s#2, %s#3] {transposeB} : f32, f32, f32, f32
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    %p:4 = ptx.pin %t#0, %t#1, %t#2, %t#3 : (f32, f32, f32, f32) -> (f32, f32, f32, f32)
    llvm.br ^step(%zero, %p#0, %p#1, %p#2, %p#3 : i32, f32, f32, f32, f32)

  ^step(%k: i32, %d0: f32, %d1: f32, %d2: f32, %d3: f32):
    %later = llvm.icmp "ne" %k, %block : i32
    nvvm.wgmma.fence.aligned
    %d:4 = ptx.wgmma f16 (%descriptor : i64), %descriptor, %later [%d0, %d1, %d2, %d3] : f32, f32, f32, f32
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 1
    %next = llvm.add %k, %one : i32
    %more = llvm.icmp "slt" %next, %steps : i32
    llvm.cond_br %more, ^step(%next, %d#0, %d#1, %d#2, %d#3 : i32, f32, f32, f32, f32), ^store

  ^store:
    nvvm.wgmma.wait.group.sync.aligned 0
    %r:4 = ptx.pin %d#0, %d#1, %d#2, %d#3 : (f32, f32, f32, f32) -> (f32, f32, f32, f32)
    nvvm.mbarrier.arrive %empty : !shared
    %ex2 = ptx.approx "ex2" %r#0
    %lg2 = ptx.approx "lg2" %ex2
    %rcp = ptx.approx "rcp" %lg2
    %rsqrt = ptx.approx "rsqrt" %rcp
    %tanh = ptx.approx "tanh" %rsqrt
    %fma = llvm.intr.fma(%tanh, %r#1, %r#2) : (f32, f32, f32) -> f32
    %max = llvm.intr.maximum(%fma, %r#3) : (f32, f32) -> f32
    %root = llvm.intr.sqrt(%max) : (f32) -> f32
    %whole = llvm.call_intrinsic "llvm.fptosi.sat"(%root) : (f32) -> i32
    %least = llvm.intr.smin(%whole, %blocks) : (i32, i32) -> i32
    %other = nvvm.shfl.sync bfly %all, %least, %one, %lanes : i32 -> i32
    %old = llvm.atomicrmw fadd %out, %max syncscope("device") monotonic : !llvm.ptr<1>, f32
    %swap = llvm.cmpxchg %out, %zero, %other syncscope("device") monotonic monotonic : !llvm.ptr<1>, i32
    %floats = llvm.mlir.poison : vector<2xf32>
    %low = llvm.insertelement %old, %floats[%zero : i32] : vector<2xf32>
    %both = llvm.insertelement %max, %low[%one : i32] : vector<2xf32>
    %halves = llvm.fptrunc %both : vector<2xf32> to vector<2xbf16>
    %packed = llvm.bitcast %halves : vector<2xbf16> to i32
    nvvm.cp.async.bulk.wait_group 0 {read}
    nvvm.bar.warp.sync %all : i32
    nvvm.stmatrix %row, %packed, %other {layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : !shared, i32, i32
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    nvvm.barrier id = %one number_of_threads = %group
    nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%zero, %block] : !llvm.ptr, !shared
    nvvm.cp.async.bulk.tensor.reduce %map, %tile, box[%zero, %block] {redKind = #nvvm.tma_redux_kind<add>} : !llvm.ptr, !shared
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    nvvm.barrier.arrive id = %one number_of_threads = %group
    llvm.br ^exit

  ^exit:
    llvm.return
  }
}
