tile_plain_library(TileMachine
  Approximations.cpp
  AsyncCopy.cpp
  Barrier.cpp
  BulkCopy.cpp
  Clock.cpp
  Execute.cpp
  Exit.cpp
  Fiber.cpp
  Footprint.cpp
  Halves.cpp
  History.cpp
  MBarrier.cpp
  Memory.cpp
  MmaSync.cpp
  Registers.cpp
  Report.cpp
  Scheduler.cpp
  Warp.cpp
  Wgmma.cpp)

# A simulation spends its time here.
target_compile_options(TileMachine PRIVATE $<$<CONFIG:Release>:-O2>)
