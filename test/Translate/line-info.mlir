// RUN: tile-translate %s --line-info | FileCheck %s
// RUN: tile-translate %s | FileCheck %s --check-prefix=PLAIN --implicit-check-not=.loc --implicit-check-not=.file

// CHECK: .loc {{[0-9]+}} 3 4
// CHECK-NEXT: fence
// CHECK: .file 1 "gr{{.*}}e _1_\n.py"
// PLAIN: fence
module attributes {tile.plan = ""} {
  llvm.func @k() attributes {nvvm.kernel} {
    nvvm.fence.mbarrier.init loc(callsite("größe \"1\"\n.py":3:4 at "k.py":8:2))
    llvm.return loc(unknown)
  } loc("k.py":7:1)
}
