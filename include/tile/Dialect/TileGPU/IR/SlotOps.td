// What arefs become: slots at offsets in shared memory, and signals.
//
// A signal is 8 bytes of shared memory that count down arrivals, and bytes that
// the copy engine still owes. When both reach zero its phase ends and the next
// begins. All offsets are in bytes.

def TileGPU_CursorOp : TileGPU_Op<"cursor"> {
  let summary = "a role's position in a ring";
  let description = [{
    It starts at slot 0, on a lap of that parity.

    ```mlir
    %cursor = tile_gpu.cursor parity 1 : !tile_gpu.cursor<4>
    ```
  }];
  let arguments = (ins I64Attr:$parity);
  let results = (outs Res<TileGPU_CursorType, "", [MemAlloc]>:$cursor);
  let assemblyFormat = "`parity` $parity attr-dict `:` qualified(type($cursor))";
}

def TileGPU_AdvanceOp : TileGPU_Op<"advance"> {
  let summary = "returns a cursor's position, and moves it on";
  let description = [{
    ```mlir
    %slot, %parity = tile_gpu.advance %cursor : !tile_gpu.cursor<4>
    ```
  }];
  let arguments = (ins TileGPU_CursorType:$cursor);
  let results = (outs I32:$slot, I32:$parity);
  let assemblyFormat = "$cursor attr-dict `:` qualified(type($cursor))";
}

def TileGPU_Ring : AnyTypeOf<[Tile_ArefType, TileGPU_CursorType]>;

def TileGPU_TellOp : TileGPU_Op<"tell"> {
  let summary = "the position from which the role would next get";
  let description = [{
    ```mlir
    %position = tile_gpu.tell %ring : !tile.aref<tensor<64x64xf16>>
    ```
  }];
  let arguments = (ins TileGPU_Ring:$ring);
  let results = (outs I32:$position);
  let assemblyFormat = "$ring attr-dict `:` type($ring)";
}

def TileGPU_SeekOp : TileGPU_Op<"seek"> {
  let summary = "goes on getting from where another role has left off";
  let description = [{
    If any role seeks in a ring, only one gets and gives back each slot.

    ```mlir
    tile_gpu.seek %ring to %position : !tile.aref<tensor<64x64xf16>>
    ```
  }];
  let arguments = (ins TileGPU_Ring:$ring, I32:$position);
  let assemblyFormat = "$ring `to` $position attr-dict `:` type($ring)";
}

def TileGPU_InitSignalsOp : TileGPU_Op<"init_signals",
                                       [HasParent<"::tile::GridOp">]> {
  let summary = "prepares consecutive signals, before the roles start";
  let description = [{
    With `per_block`, each block of the cluster makes that many arrivals.

    ```mlir
    tile_gpu.init_signals 4 at 1024 arrivals 8
    ```
  }];
  let arguments = (ins I64Attr:$count, I64Attr:$offset, I64Attr:$arrivals,
                       UnitAttr:$perBlock);
  let assemblyFormat = [{
    $count `at` $offset `arrivals` $arrivals (`per_block` $perBlock^)? attr-dict
  }];
  let hasVerifier = 1;
}

def TileGPU_AwaitOp : TileGPU_Op<"await"> {
  let summary = "waits until a signal's phase of that parity is over";
  let description = [{
    On a fresh signal, parity 1 passes at once.

    ```mlir
    tile_gpu.await %signal parity %parity
    ```
  }];
  let arguments = (ins I32:$signal, I32:$parity);
  let assemblyFormat = "$signal `parity` $parity attr-dict";
}

def TileGPU_ArriveOp : TileGPU_Op<"arrive"> {
  let summary = "each warp of the role arrives once, when all its lanes are here";
  let description = [{
    With `everywhere`, it does so in each block of the cluster.

    ```mlir
    tile_gpu.arrive %signal
    ```
  }];
  let arguments = (ins I32:$signal, UnitAttr:$everywhere);
  let assemblyFormat = "$signal (`everywhere` $everywhere^)? attr-dict";
  let hasVerifier = 1;
}

def TileGPU_ExpectOp : TileGPU_Op<"expect"> {
  let summary = "the role arrives once, and announces bytes to come";
  let description = [{
    ```mlir
    tile_gpu.expect %signal bytes 49152
    ```
  }];
  let arguments = (ins I32:$signal, I64Attr:$bytes);
  let assemblyFormat = "$signal `bytes` $bytes attr-dict";
}

def TileGPU_SlotOp : TileGPU_Op<"slot"> {
  let summary = "what lies at an offset";
  let description = [{
    A tile stays where it is; a scalar is read.

    ```mlir
    %a = tile_gpu.slot %offset : tensor<128x64xf16, #shared>
    ```
  }];
  let arguments = (ins I32:$offset);
  let results = (outs AnyTypeOf<[TileGPU_Shared, Tile_Element]>:$result);
  let assemblyFormat = "$offset attr-dict `:` type($result)";
}

def TileGPU_WriteOp : TileGPU_Op<"write"> {
  let summary = "writes a tile or a scalar at an offset";
  let description = [{
    A tile is written as by `tile_gpu.to_shared`.

    ```mlir
    tile_gpu.write %x, %offset : tensor<64x64xf16, #registers> as #shared
    ```
  }];
  let arguments = (ins
      AnyTypeOf<[TileGPU_Registers, TileGPU_Shared, Tile_Element]>:$value,
      I32:$offset, OptionalAttr<TileGPU_SharedAttr>:$layout,
      UnitAttr:$interleaved);
  let assemblyFormat = [{
    $value `,` $offset attr-dict `:` type($value) (`as` qualified($layout)^)?
  }];
  let hasVerifier = 1;
}

def TileGPU_CopyOp : TileGPU_Op<"copy", [AttrSizedOperandSegments,
                                         Tile_WindowAccess]> {
  let summary = "copies a window of an array to an offset";
  let description = [{
    What is out of range becomes zero. With a signal, the copy engine does the
    work and reports its bytes there; without, the role's threads do, and
    their copies are *in flight* until they are awaited or tracked. With
    `multicast`, each block of the cluster sends a part of the window to all.
    Where `streamed` is true, nothing will read the elements again soon.

    ```mlir
    tile_gpu.copy %a[span(%i, 128, %m), span(%k, 64, %depth)], %offset
        signal %full : !tile.array<?x?xf16> as #shared
    ```
  }];
  let arguments = (ins Arg<Tile_ArrayType, "", [MemRead]>:$array,
      Variadic<I64>:$origins, DenseI64ArrayAttr:$sizes, Variadic<I64>:$stops,
      Arg<I32, "", [MemWrite]>:$offset, TileGPU_SharedAttr:$layout,
      Optional<I32>:$signal, Optional<I1>:$streamed, UnitAttr:$multicast);
  let assemblyFormat = [{
    $array `` custom<Window>($origins, $sizes, $stops) `,` $offset
    (`signal` $signal^)? (`streamed` $streamed^)? (`multicast` $multicast^)?
    attr-dict `:` qualified(type($array)) `as` qualified($layout)
  }];
  let extraClassDeclaration = [{
    /// The sizes of the spans.
    ::llvm::SmallVector<int64_t> getShape();
  }];
  let hasVerifier = 1;
}

def TileGPU_CopyRunsOp : TileGPU_Op<"copy_runs", [AttrSizedOperandSegments]> {
  let summary = "copies elements at computed positions to an offset";
  let description = [{
    What `tile_gpu.copy` is to a load, this is to a gather. Each run of
    `tile_gpu.vector` elements along the last axis goes by the indices and the
    mask of its first. At least one index is a tile.

    ```mlir
    tile_gpu.copy_runs %a[%rows, %columns : tensor<64x32xi64, #runs>,
        tensor<64x32xi64, #runs>], %offset : !tile.array<?x?xf16> as #shared
    ```
  }];
  let arguments = (ins Arg<Tile_ArrayType, "", [MemRead]>:$array,
                       Variadic<Tile_Positions>:$indices,
                       Optional<TileGPU_Registers>:$mask,
                       Arg<I32, "", [MemWrite]>:$offset,
                       TileGPU_SharedAttr:$layout);
  let assemblyFormat = [{
    $array `[` $indices `:` type($indices) `]`
    (`where` $mask^ `:` type($mask))? `,` $offset attr-dict
    `:` qualified(type($array)) `as` qualified($layout)
  }];
  let hasVerifier = 1;
}

def TileGPU_WarmOp : TileGPU_Op<"warm"> {
  let summary = "starts to bring part of a row into the L2 cache";
  let description = [{
    The part begins at a position whose address is a multiple of 16 bytes, and
    has `length` elements along the contiguous axis. What lies outside the array
    is left out. Nothing waits for it.

    ```mlir
    tile_gpu.warm %a[%row, %column], %length
        : !tile.array<?x?xf16, contiguous = 1, aligned>
    ```
  }];
  let arguments = (ins Tile_ArrayType:$array, Variadic<I64>:$start,
                       I64:$length);
  let assemblyFormat =
      "$array `[` $start `]` `,` $length attr-dict `:` qualified(type($array))";
  let hasVerifier = 1;
}

def TileGPU_CommitCopiesOp : TileGPU_Op<"commit_copies"> {
  let summary = "makes a group of the copies that each thread has begun";
  let description = [{
    It holds those since the last commit. An empty group counts like any other.
  }];
  let assemblyFormat = "attr-dict";
}

def TileGPU_AwaitCopiesOp : TileGPU_Op<"await_copies"> {
  let summary = "waits for all but each thread's latest groups of copies";
  let description = [{
    It takes a barrier as well to see the copies of other threads.

    ```mlir
    tile_gpu.await_copies pending 2
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "`pending` $pending attr-dict";
}

def TileGPU_TrackCopiesOp : TileGPU_Op<"track_copies"> {
  let summary = "keeps a signal's phase from ending before the threads' copies";
  let description = [{
    It is no arrival, and must come before the thread's own.

    ```mlir
    tile_gpu.track_copies %signal
    ```
  }];
  let arguments = (ins I32:$signal);
  let assemblyFormat = "$signal attr-dict";
}
