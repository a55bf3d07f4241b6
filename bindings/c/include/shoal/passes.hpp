// SPIRV-Tools' passes for shoal::Optimizer::RegisterPass. Each stands for its flag of spirv-opt.

#ifndef SHOAL_PASSES_HPP
#define SHOAL_PASSES_HPP

#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>

namespace shoal {

struct PassToken {
    explicit PassToken(std::string flag_text, bool preserve_interface = false)
        : flag(std::move(flag_text)), preserves_interface(preserve_interface) {}

    std::string flag;
    bool preserves_interface;
};

inline PassToken CreateBlockMergePass() { return PassToken("--merge-blocks"); }
inline PassToken CreateCCPPass() { return PassToken("--ccp"); }
inline PassToken CreateCFGCleanupPass() { return PassToken("--cfg-cleanup"); }
inline PassToken CreateCanonicalizeIdsPass() { return PassToken("--canonicalize-ids"); }
inline PassToken CreateCodeSinkingPass() { return PassToken("--code-sink"); }
inline PassToken CreateCombineAccessChainsPass() { return PassToken("--combine-access-chains"); }
inline PassToken CreateCompactIdsPass() { return PassToken("--compact-ids"); }
inline PassToken CreateConvertRelaxedToHalfPass() { return PassToken("--convert-relaxed-to-half"); }
inline PassToken CreateCopyPropagateArraysPass() { return PassToken("--copy-propagate-arrays"); }
inline PassToken CreateDeadBranchElimPass() { return PassToken("--eliminate-dead-branches"); }
inline PassToken CreateDeadInsertElimPass() { return PassToken("--eliminate-dead-inserts"); }
inline PassToken CreateDeadVariableEliminationPass() { return PassToken("--eliminate-dead-variables"); }
inline PassToken CreateDescriptorScalarReplacementPass() { return PassToken("--descriptor-scalar-replacement"); }
inline PassToken CreateEliminateDeadConstantPass() { return PassToken("--eliminate-dead-const"); }
inline PassToken CreateEliminateDeadFunctionsPass() { return PassToken("--eliminate-dead-functions"); }
inline PassToken CreateEliminateDeadMembersPass() { return PassToken("--eliminate-dead-members"); }
inline PassToken CreateFixFuncCallArgumentsPass() { return PassToken("--fix-func-call-param"); }
inline PassToken CreateFixStorageClassPass() { return PassToken("--fix-storage-class"); }
inline PassToken CreateFlattenDecorationPass() { return PassToken("--flatten-decorations"); }
inline PassToken CreateFoldSpecConstantOpAndCompositePass() { return PassToken("--fold-spec-const-op-composite"); }
inline PassToken CreateFreezeSpecConstantValuePass() { return PassToken("--freeze-spec-const"); }
inline PassToken CreateIfConversionPass() { return PassToken("--if-conversion"); }
inline PassToken CreateInlineExhaustivePass() { return PassToken("--inline-entry-points-exhaustive"); }
inline PassToken CreateInlineOpaquePass() { return PassToken("--inline-entry-points-opaque"); }
inline PassToken CreateInsertExtractElimPass() { return PassToken("--eliminate-insert-extract"); }
inline PassToken CreateLocalAccessChainConvertPass() { return PassToken("--convert-local-access-chains"); }
inline PassToken CreateLocalMultiStoreElimPass() { return PassToken("--eliminate-local-multi-store"); }
inline PassToken CreateLocalRedundancyEliminationPass() { return PassToken("--local-redundancy-elimination"); }
inline PassToken CreateLocalSingleBlockLoadStoreElimPass() { return PassToken("--eliminate-local-single-block"); }
inline PassToken CreateLocalSingleStoreElimPass() { return PassToken("--eliminate-local-single-store"); }
inline PassToken CreateLoopInvariantCodeMotionPass() { return PassToken("--loop-invariant-code-motion"); }
inline PassToken CreateLoopPeelingPass() { return PassToken("--loop-peeling"); }
inline PassToken CreateLoopUnswitchPass() { return PassToken("--loop-unswitch"); }
inline PassToken CreateMergeReturnPass() { return PassToken("--merge-return"); }
inline PassToken CreatePrivateToLocalPass() { return PassToken("--private-to-local"); }
inline PassToken CreateRedundancyEliminationPass() { return PassToken("--redundancy-elimination"); }
inline PassToken CreateRemoveDuplicatesPass() { return PassToken("--remove-duplicates"); }
inline PassToken CreateRemoveUnusedInterfaceVariablesPass() { return PassToken("--remove-unused-interface-variables"); }
inline PassToken CreateReplaceInvalidOpcodePass() { return PassToken("--replace-invalid-opcode"); }
inline PassToken CreateResolveBindingConflictsPass() { return PassToken("--resolve-binding-conflicts"); }
inline PassToken CreateSSARewritePass() { return PassToken("--ssa-rewrite"); }
inline PassToken CreateSimplificationPass() { return PassToken("--simplify-instructions"); }
inline PassToken CreateSplitCombinedImageSamplerPass() { return PassToken("--split-combined-image-sampler"); }
inline PassToken CreateSpreadVolatileSemanticsPass() { return PassToken("--spread-volatile-semantics"); }
inline PassToken CreateStrengthReductionPass() { return PassToken("--strength-reduction"); }
inline PassToken CreateStripDebugInfoPass() { return PassToken("--strip-debug"); }
inline PassToken CreateStripNonSemanticInfoPass() { return PassToken("--strip-nonsemantic"); }
inline PassToken CreateStripReflectInfoPass() { return PassToken("--strip-reflect"); }
inline PassToken CreateTrimCapabilitiesPass() { return PassToken("--trim-capabilities"); }
inline PassToken CreateUnifyConstantPass() { return PassToken("--unify-const"); }
inline PassToken CreateUpgradeMemoryModelPass() { return PassToken("--upgrade-memory-model"); }
inline PassToken CreateVectorDCEPass() { return PassToken("--vector-dce"); }
inline PassToken CreateWrapOpKillPass() { return PassToken("--wrap-opkill"); }

inline PassToken CreateAggressiveDCEPass(bool preserve_interface = false) {
    return PassToken("--eliminate-dead-code-aggressive", preserve_interface);
}

inline PassToken CreateLoopUnrollPass(bool fully_unroll, int factor = 0) {
    return PassToken(fully_unroll ? "--loop-unroll" : "--loop-unroll-partial=" + std::to_string(factor));
}

inline PassToken CreateReduceLoadSizePass() { return PassToken("--reduce-load-size"); }

inline PassToken CreateScalarReplacementPass(uint32_t size_limit = 0) {
    return PassToken("--scalar-replacement=" + std::to_string(size_limit));
}

inline PassToken CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::string>& values) {
    std::string flag = "--set-spec-const-default-value=";
    for (const auto& value : values) flag += std::to_string(value.first) + ":" + value.second + " ";
    return PassToken(flag);
}

}  // namespace shoal

#endif
