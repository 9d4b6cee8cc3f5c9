// The passes, in the order that pipeline.cpp runs them. Each may leave dead ops behind, for `prune`. One that returns
// false has changed nothing, so the graph needs no new check and its Uses still hold.
#pragma once

#include "ir/plan.h"
#include "passes/uses.h"

namespace foveal::passes {

/// Removes the ops and constants that no output needs. Returns the Uses of what is left.
Uses prune(ir::Graph& graph);
/// Moves a scale or shift per channel, such as batch normalisation, into the weights of the Conv before it.
bool fold_scales(ir::Graph& graph, const Uses& uses);
/// Turns two products with a softmax between them into an Attention.
bool fuse_attention(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Turns pointwise Convs with a handful of weights into reductions, and short reductions into Maps, so that they fuse.
bool expand_small_ops(ir::Graph& graph, const ir::Target& target);
/// Where pointwise Convs read a Concat with an enlarged piece, computes that piece's share of them at its own size.
bool convolve_before_enlarging(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Joins reductions along rows, and the Maps between and after them, in a RowMap.
bool fuse_rows(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Lets each Conv and Reduce absorb the element-wise Maps that follow it.
bool fuse_epilogues(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Replaces consecutive pieces of a Concat that are all the slices of one value by that value.
bool rejoin_slices(ir::Graph& graph, const Uses& uses);
/// Joins the links of long element-wise chains, which `fuse_maps` would be slow on.
bool join_chains(ir::Graph& graph, const Uses& uses);
/// Computes Maps inside their readers where that is cheaper than a step of their own.
void fuse_maps(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Turns Concats of Maps that read the same values into one Map.
bool merge_concats(ir::Graph& graph, const Uses& uses);
/// Gives an element-wise Map of a Concat to the Convs that write its pieces.
bool activate_pieces(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Reduces in two steps where there are many terms and too few results to keep the device busy.
bool split_reductions(ir::Graph& graph, const ir::Target& target);
/// Puts a copy at each place with a demand on layout or type. The layout pass makes most of them free.
void insert_copies(ir::Graph& graph, const ir::Target& target);
/// Chooses the values that are stored in FP16.
void choose_storage(ir::Graph& graph, const Uses& uses);
/// Turns the sum of two pointwise Convs into one Conv of both their inputs.
bool merge_shortcuts(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Turns pointwise Convs of one input into one Conv with all their filters.
bool merge_siblings(ir::Graph& graph, const Uses& uses, const ir::Target& target);
/// Has a Conv hand its result on to the pointwise Conv that alone reads it.
bool join_layers(ir::Graph& graph, const Uses& uses, const ir::Target& target);

/// Fills in placements, buffers and the list of steps. The graph must be pruned.
void lay_out(ir::Plan& plan, const ir::Target& target);
/// Fills in what each step waits for.
void order_steps(ir::Plan& plan);
/// Gives each arena buffer its offset.
void pack_arena(ir::Plan& plan, const ir::Target& target);
/// Throws an internal error where a value leaves its buffer, or buffers that can be in use together overlap.
void verify_memory(const ir::Plan& plan, const ir::Target& target);

}  // namespace foveal::passes
