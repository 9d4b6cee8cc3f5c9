namespace Foveal;

/// <summary>An input or an output of a model.</summary>
public sealed record TensorInfo(string Name, DataType Type, IReadOnlyList<long> Shape)
{
    /// <summary>How many elements it has.</summary>
    public long Length => Shape.Aggregate(1L, (product, extent) => product * extent);

    /// <summary>Its size where it is dense.</summary>
    public long Bytes => Length * TensorView.SizeOf(Type);

    internal static TensorInfo FromNative(foveal_tensor_info info) =>
        new(TextAt(info.name), info.dtype, SpanAt<long>(info.shape, info.rank).ToArray());
}

/// <summary>A tensor in your memory. Strides are in elements; without them it is dense and row-major.</summary>
public sealed class TensorView
{
    private readonly Region region;
    private readonly long[] shape;
    private readonly long[]? strides;

    internal long[] Extents => shape;

    private TensorView(Region region, DataType type, IEnumerable<long> shape, IEnumerable<long>? strides)
    {
        (this.region, Type, this.shape, this.strides) = (region, type, shape.ToArray(), strides?.ToArray());
        if (this.strides is not null && this.strides.Length != this.shape.Length)
            throw new UsageException($"a tensor of {this.shape.Length} axes has {this.strides.Length} strides");
        if (this.shape.Any(extent => extent < 0)) throw new UsageException("a tensor's extents cannot be negative");
        if (!this.shape.Contains(0)) RequireRoom();
    }

    /// <summary>The type of its elements.</summary>
    public DataType Type { get; }

    /// <summary>Its extents.</summary>
    public IReadOnlyList<long> Shape => Array.AsReadOnly(shape);

    /// <summary>Of an array.</summary>
    public static TensorView FromMemory<T>(T[] data, IEnumerable<long> shape, IEnumerable<long>? strides = null)
        where T : unmanaged => FromMemory(data.AsMemory(), shape, strides);

    /// <summary>Of managed memory, or of <see cref="NativeBuffer.AsMemory"/>.</summary>
    public static TensorView FromMemory<T>(Memory<T> data, IEnumerable<long> shape, IEnumerable<long>? strides = null)
        where T : unmanaged => new(Region.Of<T>(data), TypeOf<T>(), shape, strides);

    /// <summary>Of a buffer, from <paramref name="offset"/> bytes.</summary>
    public static TensorView FromBuffer(
        NativeBuffer buffer, DataType type, IEnumerable<long> shape, IEnumerable<long>? strides = null,
        long offset = 0) =>
        new(buffer.From(offset), type, shape, strides);

    /// <summary>Of memory that you keep valid until the call ends.</summary>
    public static TensorView FromPointer(
        nint data, MemoryKind memory, DataType type, IEnumerable<long> shape, IEnumerable<long>? strides = null) =>
        new(new Region(data, null, memory), type, shape, strides);

    internal static DataType TypeOf<T>() where T : unmanaged => default(T) switch
    {
        float => DataType.Float32,
        Half => DataType.Float16,
        long => DataType.Int64,
        int => DataType.Int32,
        sbyte => DataType.Int8,
        byte => DataType.UInt8,
        bool => DataType.Bool,
        _ => throw new UsageException($"use float, Half, long, int, sbyte, byte or bool, not {typeof(T).Name}"),
    };

    internal static int SizeOf(DataType type) => type switch
    {
        DataType.Int64 => 8,
        DataType.Float32 or DataType.Int32 => 4,
        DataType.Float16 => 2,
        _ => 1,
    };

    internal foveal_tensor ToNative(Pins pins) => new()
    {
        struct_size = Native.SizeOf<foveal_tensor>(),
        data = region.Pin(pins),
        dtype = Type,
        memory = region.Kind,
        shape = pins.Array(shape),
        rank = (nuint)shape.Length,
        strides = pins.Array(strides),
    };

    private void RequireRoom()
    {
        Int128 first = 0, last = 0, dense = 1;
        checked
        {
            for (int axis = shape.Length - 1; axis >= 0; dense *= shape[axis--])
            {
                Int128 reach = (shape[axis] - 1) * (strides?[axis] ?? dense);
                first += Int128.Min(reach, 0);
                last += Int128.Max(reach, 0);
            }
            region.Require(first * SizeOf(Type), (last + 1) * SizeOf(Type), "the tensor");
        }
    }
}
