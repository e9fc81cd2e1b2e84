#include "tile/Conversion/PlanAttribute.h"

#include "tile/Artifact/PlanText.h"

using namespace mlir;
using namespace tile;

static constexpr StringLiteral planAttr = "tile.plan";

void tile::attachPlan(ModuleOp module, const LaunchPlan &plan) {
  module->setAttr(planAttr,
                  StringAttr::get(module.getContext(), printPlan(plan)));
}

bool tile::hasPlan(ModuleOp module) { return module->hasAttr(planAttr); }

Result<LaunchPlan> tile::readPlan(ModuleOp module) {
  auto text = module->getAttrOfType<StringAttr>(planAttr);
  if (!text)
    return Error{"the module has no launch plan in a string 'tile.plan'"};
  return parsePlan(text.getValue());
}
