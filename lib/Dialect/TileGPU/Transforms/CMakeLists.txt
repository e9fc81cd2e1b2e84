tile_mlir_library(TileGPUTransforms
  AllocateShared.cpp
  AlternateConsumers.cpp
  ArrayUse.cpp
  AssignLayouts.cpp
  AssignWarps.cpp
  BudgetRegisters.cpp
  ClassifyAccesses.cpp
  DeferLaneSums.cpp
  FitRings.cpp
  FlattenPatches.cpp
  GatheredRuns.cpp
  InsertBarriers.cpp
  InterleaveFactors.cpp
  IsolateGrids.cpp
  ItemOrder.cpp
  LayoutPlan.cpp
  LowerArefs.cpp
  MatrixOperands.cpp
  ParkTiles.cpp
  Passes.cpp
  PipelineLoops.cpp
  PlaceWaits.cpp
  PrefetchLoads.cpp
  PrepareMatmuls.cpp
  Rings.cpp
  RotateLoop.cpp
  ScheduleGrid.cpp
  ShareLoads.cpp
  SpecializeWarps.cpp
  Stage.cpp
  StageLoads.cpp
  StageStores.cpp
  SwapOperands.cpp)

# Clang warns of a deprecated call inside libstdc++ 12's own std::stable_sort.
target_compile_options(TileGPUTransforms PRIVATE -Wno-deprecated-declarations)
