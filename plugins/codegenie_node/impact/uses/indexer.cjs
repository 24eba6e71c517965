// Runs scip-typescript: `node indexer.cjs NODE_MODULES ARGUMENTS...`.
// The four adjustments reach into its classes, so they hold for the pinned version only.
const path = require('path')

const [modules] = process.argv.splice(2, 1)
const load = name => require(path.join(modules, '@sourcegraph/scip-typescript/dist/src', name))
const ts = require(path.join(modules, 'typescript'))
const { packageDescriptor, termDescriptor } = load('Descriptor')
const { FileIndexer } = load('FileIndexer')
const { Packages } = load('Packages')
const { ScipSymbol } = load('ScipSymbol')

// A package.json within a package, such as dist/esm/package.json, would hide whose file it is.
const symbolOfPath = Packages.prototype.symbol
Packages.prototype.symbol = function (file) {
  const inner = file.split('/node_modules/').slice(1).pop()
  if (!inner || inner.split('/').length <= (inner.startsWith('@') ? 2 : 1)) {
    return symbolOfPath.call(this, file)
  }
  return ScipSymbol.global(this.symbol(path.dirname(file)), packageDescriptor(path.basename(file)))
}

// It follows only named imports to their source, and so not `barrel.name`.
const symbolAt = FileIndexer.prototype.getTSSymbolAtLocation
FileIndexer.prototype.getTSSymbolAtLocation = function (node) {
  const symbol = symbolAt.call(this, node)
  if (!symbol || !(symbol.flags & ts.SymbolFlags.Alias)) return symbol
  const target = this.checker.getAliasedSymbol(symbol)
  return target.declarations ? target : symbol
}

// What it has no name for, such as `exports.f = ...`, would be local and so of no package.
const newLocalSymbol = FileIndexer.prototype.newLocalSymbol
FileIndexer.prototype.newLocalSymbol = function (node) {
  const file = node.getSourceFile()
  if (!file.fileName.includes('/node_modules/')) return newLocalSymbol.call(this, node)
  const parent = this.scipSymbol(node.parent)
  const owner = parent.isEmpty() ? this.scipSymbol(file) : parent
  const name = node.name && node.name.text
  return name && name !== 'exports' ? ScipSymbol.global(owner, termDescriptor(name)) : owner
}

// JSON in place of protobuf. Going through a Buffer replaces lone surrogates.
const wellFormed = (_, value) => (typeof value === 'string' ? Buffer.from(value).toString() : value)
load('scip').scip.Index.prototype.serializeBinary = function () {
  return this.documents.map(file => `${JSON.stringify(file.toObject(), wellFormed)}\n`).join('')
}

load('main').main()
