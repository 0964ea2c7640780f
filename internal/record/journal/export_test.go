package journal

const MaxUnaskedBytes = maxUnaskedBytes
