// RUN: tile-translate %s | FileCheck %s

module attributes {tile.plan = ""} {
  // The passes decide which products become FMAs, and `.rn` holds ptxas to that.
  // CHECK-LABEL: .entry contraction(
  // CHECK: mul.rn.f32
  // CHECK: add.rn.f32
  llvm.func @contraction(%out: !llvm.ptr<1>, %x: f32, %y: f32) attributes {nvvm.kernel} {
    %product = llvm.fmul %x, %y : f32
    %sum = llvm.fadd %product, %y : f32
    llvm.store %sum, %out : f32, !llvm.ptr<1>
    llvm.return
  }

  // CHECK-LABEL: .entry pure_assembly(
  // CHECK-NOT: lg2
  // CHECK: ex2
  // CHECK-NOT: {{ex2|lg2}}
  llvm.func @pure_assembly(%out: !llvm.ptr<1>, %x: f32) attributes {nvvm.kernel} {
    %once = ptx.approx "ex2" %x
    %unused = ptx.approx "lg2" %x
    %twice = ptx.approx "ex2" %x
    %product = llvm.fmul %once, %twice : f32
    llvm.store %product, %out : f32, !llvm.ptr<1>
    llvm.return
  }

  // CHECK-LABEL: .entry short_loop(
  // CHECK: .pragma "nounroll";
  // CHECK: bar.sync
  // CHECK-NOT: bar.sync
  llvm.func @short_loop() attributes {nvvm.kernel} {
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %four = llvm.mlir.constant(4 : i32) : i32
    llvm.br ^step(%zero : i32)
  ^step(%i: i32):
    nvvm.barrier
    %next = llvm.add %i, %one : i32
    %more = llvm.icmp "slt" %next, %four : i32
    llvm.cond_br %more, ^step(%next : i32), ^exit
  ^exit:
    llvm.return
  }
}
