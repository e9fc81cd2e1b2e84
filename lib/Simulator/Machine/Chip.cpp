#include "Chip.h"

using namespace tile;

sim::Chip sim::chipNamed(std::string_view target) {
  using enum Chip::Family;
  std::string name(target);
  if (name == "gfx942")
    return {name, Cdna3, 64, 64 * 1024};
  if (name == "gfx950")
    return {name, Cdna4, 64, 160 * 1024};
  return {name, Nvidia, 32, 227 * 1024};
}
