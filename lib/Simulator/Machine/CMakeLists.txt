tile_plain_library(TileMachine
  Amd/Buffer.cpp
  Amd/Mfma.cpp
  Amd/Wave.cpp
  Approximations.cpp
  Banks.cpp
  Barrier.cpp
  Chip.cpp
  Clock.cpp
  Deadlock.cpp
  Elements.cpp
  Execute.cpp
  Exit.cpp
  Fiber.cpp
  Footprint.cpp
  Halves.cpp
  History.cpp
  Items.cpp
  Lanes.cpp
  Memory.cpp
  Nvidia/AsyncCopy.cpp
  Nvidia/BulkCopy.cpp
  Nvidia/CudaCalls.cpp
  Nvidia/Float8.cpp
  Nvidia/MBarrier.cpp
  Nvidia/MmaSync.cpp
  Nvidia/Registers.cpp
  Nvidia/Warp.cpp
  Nvidia/Wgmma.cpp
  Opcodes.cpp
  Report.cpp
  Scheduler.cpp
  Signals.cpp)

# A simulation spends its time here.
target_compile_options(TileMachine PRIVATE $<$<CONFIG:Release>:-O2>)
