namespace Foveal;

/// <summary>Runs a <see cref="Model"/> on the tensors that are bound to it.</summary>
public sealed class Context : CallContext
{
    private readonly Model model;
    private readonly Bindings bindings;
    private readonly Dictionary<string, long[]> shapes = [];
    private bool enqueued;
    private bool hasRunAtTheseShapes;

    /// <summary>It is warm, and keeps the model.</summary>
    public Context(Model model) : this(model, model.Handle.Hold(), [])
    {
    }

    private Context(Model model, MemoryHandle held, Bindings bindings)
        : base(model, held, foveal_context_create, foveal_context_destroy, foveal_context_when_done, bindings) =>
        (this.model, this.bindings) = (model, bindings);

    /// <summary>
    /// Binds an input or an output, and keeps its memory in place, until it is bound again. Leave that memory alone
    /// during a call. An output that is never bound is read with <see cref="ReadOutput{T}(int)"/>.
    /// </summary>
    public void Bind(string name, TensorView tensor)
    {
        using Turn turn = TakeTurn();
        using Pins pins = new(), text = new();
        Check(foveal_context_bind(Handle, text.Text(name), tensor.ToNative(pins)));
        if (!bindings.TryGetValue(name, out Pins? bound)) bindings[name] = bound = new();
        if (enqueued) bound.MoveTo(InFlight);
        bound.Dispose();
        pins.MoveTo(bound);
        if (shapes.TryGetValue(name, out long[]? before) && !before.AsSpan().SequenceEqual(tensor.Extents))
            hasRunAtTheseShapes = false;
        shapes[name] = tensor.Extents;
    }

    /// <summary>Runs a call to its end.</summary>
    public void Run()
    {
        using Turn turn = TakeTurn();
        Start(null);
        Finish();
    }

    /// <summary>
    /// Runs a call, holding no thread while the GPU works. On the CPU it runs in the pool. A call that has started is
    /// not cancelled, so its memory is yours again when the task ends.
    /// </summary>
    public async Task RunAsync(CancellationToken cancellation = default)
    {
        using Turn turn = TakeTurn();
        if (model.OnCpu) await Task.CompletedTask.ConfigureAwait(ConfigureAwaitOptions.ForceYielding);
        cancellation.ThrowIfCancellationRequested();
        Start(null);
        await WhenDone(CancellationToken.None).ConfigureAwait(false);
        Finish();
    }

    /// <summary>
    /// Starts a call in order on a <c>cudaStream_t</c> or <c>CUstream</c>, where 0 is CUDA's default stream, or else on
    /// the context's own. On the CPU it runs here.
    /// </summary>
    public void Enqueue(nint? stream = null)
    {
        using Turn turn = TakeTurn();
        Start(stream);
    }

    /// <summary>Returns when the outputs are in place, or throws the call's error.</summary>
    public void Wait()
    {
        using Turn turn = TakeTurn();
        Finish();
    }

    /// <summary>
    /// As <see cref="Wait"/>, holding no thread. Cancelling leaves the call in flight, to wait for again.
    /// </summary>
    public async Task WaitAsync(CancellationToken cancellation = default)
    {
        using Turn turn = TakeTurn();
        await WhenDone(cancellation).ConfigureAwait(false);
        Finish();
    }

    /// <summary>An output for the inputs as they are bound now. Their shapes are compiled if need be.</summary>
    public TensorInfo DescribeOutput(int index)
    {
        using Turn turn = TakeTurn();
        return Output(index, out _);
    }

    /// <summary>A copy of an output that is not bound, after waiting for any call in flight.</summary>
    public T[] ReadOutput<T>(int index = 0) where T : unmanaged
    {
        using Turn turn = TakeTurn();
        Finish();
        TensorInfo info = Output(index, out nint data);
        if (data == 0) throw new UsageException($"'{info.Name}' is bound, so its values are in your own memory");
        if (!hasRunAtTheseShapes) throw new UsageException("no call has run on the shapes that are bound");
        if (info.Type != TensorView.TypeOf<T>())
            throw new UsageException($"'{info.Name}' holds {info.Type}, not {typeof(T).Name}");
        return SpanAt<T>(data, (nuint)info.Length).ToArray();
    }

    /// <inheritdoc cref="ReadOutput{T}(int)"/>
    public T[] ReadOutput<T>(string name) where T : unmanaged
    {
        List<string> names = model.Outputs.Select(output => output.Name).ToList();
        return names.Contains(name)
            ? ReadOutput<T>(names.IndexOf(name))
            : throw new UsageException($"there is no output '{name}' (outputs: {string.Join(", ", names)})");
    }

    private TensorInfo Output(int index, out nint data)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(index);
        Check(foveal_context_output(Handle, (nuint)index, out foveal_tensor_info info, out data));
        return TensorInfo.FromNative(info);
    }

    private void Start(nint? stream)
    {
        Check(stream is { } given ? foveal_context_enqueue_on(Handle, given) : foveal_context_enqueue(Handle));
        enqueued = hasRunAtTheseShapes = true;
    }

    private void Finish()
    {
        enqueued = false;
        Ended(foveal_context_wait(Handle));
    }

    private sealed class Bindings : Dictionary<string, Pins>, IDisposable
    {
        public void Dispose()
        {
            foreach (Pins pins in Values) pins.Dispose();
        }
    }
}
