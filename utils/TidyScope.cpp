// A clang-tidy plugin that confines the checks to the project's own code.
//
// clang-tidy reports nothing in system headers, yet any check that asks for a
// node's parent has it index all of MLIR's, which is nine tenths of its time.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

struct ScopeConsumer : ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    const SourceManager &sources = context.getSourceManager();
    TranslationUnitDecl *unit = context.getTranslationUnitDecl();
    // Loading the precompiled declarations is slow, so only one source does.
    bool checksPrecompiled =
        sources.getFileEntryRefForID(sources.getMainFileID())
            ->getName()
            .ends_with("Precompiled.cpp");
    std::vector<Decl *> ours;
    for (Decl *decl : checksPrecompiled ? unit->decls() : unit->noload_decls())
      if (!decl->isImplicit() && !sources.isInSystemHeader(decl->getLocation()))
        ours.push_back(decl);
    context.setTraversalScope(ours);
  }
};

struct ScopeAction : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &,
                                                 StringRef) override {
    return std::make_unique<ScopeConsumer>();
  }
  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<ScopeAction>
    registration("tile-scope", "Skips the declarations of system headers");

} // namespace
