add_subdirectory(Machine)

tile_mlir_library(TileSimulator
  HardwareOps.cpp
  HostCode.cpp
  Instrument.cpp
  Legalize.cpp
  MachineCalls.cpp
  RegisterStamps.cpp
  Simulator.cpp
  SoftenHalves.cpp)
